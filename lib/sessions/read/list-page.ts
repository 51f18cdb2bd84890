import type { Uses } from "../../platform/services.ts";
import { type Listed, type ListRequest, listed } from "../../store/table/lists.ts";

/** A filtered page hands back a cursor once it has looked at this many, however few it found. */
export const MAX_LOOKED_AT = 1_000;

export interface EntryReader<T> {
  /** A guess that costs nothing, so that no more is read than the page has room for. */
  mayShow(key: Listed): boolean;
  /** One for each key: its entry, or undefined if the list leaves it out. */
  read(keys: Listed[]): Promise<(T | undefined)[]>;
}

export interface PageOf<T> {
  entries: T[];
  nextCursor: string | null;
}

export async function pageOf<T>(
  { table }: Uses<"table">,
  request: ListRequest,
  limit: number,
  reader: EntryReader<T>,
): Promise<PageOf<T>> {
  const keys = listed(table, request);
  const entries: T[] = [];
  let next = await keys.next();
  for (let lookedAt = 0; !next.done; ) {
    const round: Listed[] = [];
    for (let room = limit - entries.length; !next.done && room && lookedAt < MAX_LOOKED_AT; lookedAt++) {
      round.push(next.value);
      if (reader.mayShow(next.value)) room--;
      next = await keys.next();
    }
    for (const [index, entry] of (await reader.read(round)).entries()) {
      if (entry) entries.push(entry);
      const isLast = index === round.length - 1;
      if (entries.length < limit && !(isLast && lookedAt === MAX_LOOKED_AT)) continue;
      return { entries, nextCursor: isLast && next.done ? null : (round[index]?.cursor ?? null) };
    }
  }
  return { entries, nextCursor: null };
}
