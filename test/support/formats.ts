import { IMPORT_FORMATS } from "../../lib/agents/import-formats.ts";
import { START } from "./records.ts";

/** The events that an import makes of some records. */
export function importRecords(format, records) {
  const importer = IMPORT_FORMATS[format].create(START);
  return [...records.flatMap((record) => importer.read(record)), ...importer.end()].flatMap(({ events }) => events);
}
