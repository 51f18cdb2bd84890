import { isResourceId } from "../../lib/contract/id-rule.ts";
import { readField } from "../../lib/destinations/field.ts";
import type { Kind } from "../../lib/destinations/kind.ts";
import { labelOf } from "../runs/query.ts";

const MAX_SECONDS = 86_400;

/** What is wrong, by the name of the field. */
export type Faults = Record<string, string | undefined>;

type Reading = { value?: unknown; error?: string };

/** A fault as the API words it, such as `app2: expected owner/name`, as a sentence. */
export function sentenceOf(fault: string): string {
  const [, item, expected] = /^(?:(.+?): )?expected (.+)$/s.exec(fault) ?? [];
  const words = expected ? `${item ? `“${item}”` : "This"} should be ${expected}` : fault;
  return words.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<![.…])$/, ".");
}

const readSeconds = (text: string): Reading =>
  /^\d*$/.test(text) && Number(text) <= MAX_SECONDS
    ? { value: text ? Number(text) : null }
    : { error: `This should be a whole number of seconds, up to ${MAX_SECONDS.toLocaleString("en")}.` };

/** Null puts each back to its default. */
const SETTINGS: Record<string, (text: string) => Reading> = {
  description: (text) => ({ value: text || null }),
  instanceId: (text) =>
    !text || isResourceId(text) ? { value: text || null } : { error: "Use only letters, digits and . _ : -" },
  minRunSeconds: readSeconds,
  delaySeconds: readSeconds,
  labels(text) {
    const lines = text.split("\n").filter((line) => line.trim());
    const unread = lines.find((line) => !labelOf(line));
    if (unread) return { error: `“${unread.trim()}” should be name=value.` };
    const labels = Object.fromEntries(lines.map((line) => labelOf(line) ?? []));
    if (Object.keys(labels).length === lines.length) return { value: labels };
    return { error: "A run has one value for each label, so name each only once." };
  },
};

/** The request that a form stands for. In an edit, a secret that is left empty stays as it is. */
export function readForm(form: FormData, kind: Kind, isEdit: boolean): { body: object; faults: Faults } {
  const text = (name: string): string => String(form.get(name) ?? "").trim();

  const destination = Object.entries(kind.fields).map(([name, field]): [string, Reading] => {
    if (text(name)) {
      const { value, error } = readField(field, text(name));
      return [name, { value, error: error && sentenceOf(error) }];
    }
    if (isEdit && field.secret) return [name, { value: form.has(`${name}-removed`) ? null : undefined }];
    return [name, field.optional ? { value: isEdit ? null : undefined } : { error: "Fill this in." }];
  });
  const [types, statuses] = [form.getAll("types"), form.getAll("statuses")];
  const readings: [string, Reading][] = [
    ["kind", { value: kind.name }],
    ...destination,
    ["types", types.length ? { value: types } : { error: "Choose at least one." }],
    ["statuses", { value: statuses.length ? statuses : null }],
    ...Object.entries(SETTINGS).map(([name, read]): [string, Reading] => [name, read(text(name))]),
  ];
  return {
    body: Object.fromEntries(readings.map(([name, { value }]) => [name, value])),
    faults: Object.fromEntries(readings.flatMap(([name, { error }]) => (error ? [[name, error]] : []))),
  };
}
