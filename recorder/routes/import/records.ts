import { formatsOf, IMPORT_FORMATS, type ImportFormat, recordsIn } from "../../../lib/agents/import-formats.ts";
import type { Json } from "../../../lib/capture/json.ts";
import { parseRecord } from "../../../lib/capture/records.ts";
import { isJsonDocument, lineSplitter, objectSplitter, type Splitter } from "../../../lib/capture/splitters.ts";
import { firstChars } from "../../../lib/contract/text.ts";
import { scrub } from "../../../lib/scrub/scrub.ts";

/** Enough of a file's start to tell one record a line from a JSON document. */
const HEAD_CHARS = 1_024;
const QUOTED_CHARS = 60;

export interface Reading {
  bytes: number;
  records: number;
  /** Lines or values that were not a JSON record, or were too long. */
  unreadable: number;
  /** The start of the first of them. */
  firstUnreadable?: string;
}

/** The records in JSON Lines or in a JSON document, a chunk's worth at a time. */
export async function* readRecords(
  input: AsyncIterable<Uint8Array>,
  reading: Reading,
  secrets: readonly string[],
): AsyncGenerator<Json[]> {
  const decoder = new TextDecoder();
  const splitterFor = (head: string): Splitter => (isJsonDocument(head) ? objectSplitter() : lineSplitter());
  const parse = (sources: (string | null)[]): Json[] =>
    sources.flatMap((source) => {
      const records = recordsIn(source && parseRecord(source));
      reading.records += records.length;
      if (records.length > 0) return records;
      reading.unreadable++;
      reading.firstUnreadable ??= source ? firstChars(scrub(source, secrets), QUOTED_CHARS) : "(too long)";
      return [];
    });

  let splitter: Splitter | undefined;
  let text = "";
  for await (const chunk of input) {
    reading.bytes += chunk.length;
    text += decoder.decode(chunk, { stream: true });
    if (!splitter && text.length < HEAD_CHARS) continue;
    splitter ??= splitterFor(text);
    yield parse(splitter.push(text));
    text = "";
  }
  splitter ??= splitterFor(text);
  yield parse([...splitter.push(text + decoder.decode()), ...splitter.end()]);
}

/** An agent writes a few notes of its own before the first record that tells its format. */
const MAX_LEADING_RECORDS = 100;

/** The file is at fault, not the service, so an import of many goes on to the next. */
export class FormatError extends Error {
  override readonly name = "FormatError";
}

export const unrecognised = (problem: string): FormatError =>
  new FormatError(
    `${problem}. Supported, as JSON Lines or JSON in UTF-8: ${Object.keys(IMPORT_FORMATS).join(", ")}. Pipe a compressed file in, as with gunzip -c.`,
  );

/** Holds a file's first records until one of them tells its format. */
export class Recogniser {
  format: ImportFormat | undefined;
  /** Whether any record has been that of a known format. */
  hasRecognised = false;
  /** Records that were dropped before the format was known. */
  skipped = 0;
  #held: Json[] = [];

  constructor(stated: string | undefined) {
    this.format = stated === undefined ? undefined : IMPORT_FORMATS[stated];
  }

  /** The records that can now be read. */
  take(record: Json): Json[] {
    if (this.format && this.hasRecognised) return [record];
    const [first, ...others] = formatsOf(record);
    this.hasRecognised ||= first !== undefined && others.length === 0;
    if (this.format) {
      if (!this.hasRecognised || first === this.format) return [record];
      throw new FormatError(`This is ${first?.name}, not ${this.format.name}. Leave --format out.`);
    }
    this.#held.push(record);
    if (first && this.hasRecognised) return this.#choose(first);
    if (this.#held.length > MAX_LEADING_RECORDS) this.skipped += this.#held.splice(1, 1).length;
    return [];
  }

  /** What is still held when the file ends: a header that fits two formats, and whatever followed it. */
  end(): Json[] {
    const fitting = this.#held.flatMap(formatsOf);
    const unknownTo = (format: ImportFormat): number => this.#held.filter((each) => format.unknownType(each)).length;
    // On a tie it is read as a session, of which a header alone makes no run.
    const [format] = fitting.reverse().sort((a, b) => unknownTo(a) - unknownTo(b));
    this.hasRecognised ||= format !== undefined;
    return format ? this.#choose(format) : [];
  }

  #choose(format: ImportFormat): Json[] {
    this.format = format;
    // A stream's run is named after its first records, so what a wrapper printed before them must not count.
    const from = format.kind === "session" ? 0 : this.#held.findIndex((record) => format.recognises(record));
    this.skipped += from;
    return this.#held.splice(0).slice(from);
  }
}
