/** Readers for producers' records, in which any field may be missing or of another type. */

export type Json = Record<string, unknown>;

export const isObject = (value: unknown): value is Json =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const object = (value: unknown): Json => (isObject(value) ? value : {});

export const objects = (value: unknown): Json[] => (Array.isArray(value) ? value.filter(isObject) : []);

/** A string that is not empty. */
export const text = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined);

/** A number that is not negative. */
export const amount = (value: unknown): number | undefined =>
  typeof value === "number" && value >= 0 && Number.isFinite(value) ? value : undefined;

/** As milliseconds this is 1973, so a smaller number counts seconds. */
const MAX_EPOCH_SECONDS = 1e11;

/** Epoch milliseconds, from those, from epoch seconds or from ISO 8601. */
export function time(value: unknown): number | undefined {
  const epoch = amount(value) ?? Number.NaN;
  const ms = new Date(text(value) ?? (epoch < MAX_EPOCH_SECONDS ? epoch * 1000 : epoch)).getTime();
  return ms > 0 && ms < Date.UTC(10_000, 0) ? ms : undefined;
}

export function parseJson(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    return undefined;
  }
}

/** `value` as JSON, or a note in its place when it is circular or nested too deeply. */
export function serialise(value: unknown, replacer?: (name: string, value: unknown) => unknown): string {
  try {
    return JSON.stringify(value, replacer) ?? "";
  } catch {
    return "[could not be serialised]";
  }
}

/** The numeric fields alone: token counts, without a provider's nested detail. */
export const numbers = (value: unknown): Record<string, number> =>
  Object.fromEntries(
    Object.entries(object(value)).filter((entry): entry is [string, number] => amount(entry[1]) !== undefined),
  );

/** The sum of two sets of counts. */
export function addCounts(
  total: Record<string, number> | undefined,
  more: Record<string, number>,
): Record<string, number> {
  const sum = new Map(Object.entries(total ?? {}));
  for (const [name, count] of Object.entries(more)) sum.set(name, (sum.get(name) ?? 0) + count);
  return Object.fromEntries(sum);
}
