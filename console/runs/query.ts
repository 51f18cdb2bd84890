import type { Query } from "../places.ts";

const DAY = /^(\d{4})-(\d\d)-(\d\d)$/;
const DAYS_BACK = /^(\d{1,4})d$/;
const EXACT = /^(status|agent|instance_id|session_id|commit|pr|label\..+)$/;

export const isDay = (text = ""): boolean => DAY.test(text);

/** The midnight, in the reader's zone, that begins a date or the last so many days. Other text is the service's to read. */
function midnightOf(text: string | undefined, daysLater = 0): string | undefined {
  const [, year, month, day] = DAY.exec(text ?? "") ?? [];
  const [, daysBack] = DAYS_BACK.exec(text ?? "") ?? [];
  if (!day && !daysBack) return text;
  const date = day ? new Date(Number(year), Number(month) - 1, Number(day)) : new Date();
  date.setDate(date.getDate() + daysLater + (daysBack ? 1 - Number(daysBack) : 0));
  date.setHours(0, 0, 0, 0);
  return date.toISOString();
}

/** `name=value`, or `name: value` as a label is shown. */
export function labelOf(text = ""): [name: string, value: string] | undefined {
  const [, name, value] = /^\s*([^=]+?)\s*=\s*(.+?)\s*$/.exec(text) ?? /^\s*(.+?):\s+(.+?)\s*$/.exec(text) ?? [];
  return name && value ? [name, value] : undefined;
}

/** An address's filters, as the service takes them. In an address, `until` is the last day that counts. */
export function filterOf(query: Query): Query {
  const label = labelOf(query.label);
  const entries = [
    ...Object.entries(query).filter(([name]) => EXACT.test(name)),
    ...(label ? [[`label.${label[0]}`, label[1]]] : []),
    ["since", query.since === "all" ? undefined : midnightOf(query.since)],
    ["until", midnightOf(query.until, 1)],
  ];
  return Object.fromEntries(entries.map(([name, value]) => [name, value?.trim()]).filter(([, value]) => value));
}
