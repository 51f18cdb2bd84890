/** A call as the loop check compares it. */
export interface RecentCall {
  seq: number;
  hash: string;
  ok: boolean | null;
  flags: string;
}

/** A loop takes at least four matches in a row, so 18 bits are enough. */
const HASH_CHARS = 3;
const [PASSED, FAILED, NO_STATUS] = ["+", "-", "?"];

export const shortHash = (checksum: number): string =>
  String.fromCharCode(48 + (checksum & 63), 48 + ((checksum >> 6) & 63), 48 + ((checksum >> 12) & 63));

/** A call with no status could be the same as one that passed, or as one that failed. */
export const isSame = (a: RecentCall, b: RecentCall): boolean =>
  a.hash === b.hash && (a.ok === b.ok || a.ok === null || b.ok === null);

/** Every commit carries the last calls, so each is stored as one short word: its hash, status, seq and flags. */
export const encodeCalls = (calls: readonly RecentCall[]): string =>
  calls
    .map(
      ({ hash, ok, seq, flags }) => hash + (ok === null ? NO_STATUS : ok ? PASSED : FAILED) + seq.toString(36) + flags,
    )
    .join(" ");

export const decodeCalls = (text: string | undefined): RecentCall[] =>
  (text?.split(" ") ?? []).map((word) => {
    const [status, rest] = [word.charAt(HASH_CHARS), word.slice(HASH_CHARS + 1)];
    const seq = Number.parseInt(rest, 36);
    const ok = status === NO_STATUS ? null : status === PASSED;
    return { seq, hash: word.slice(0, HASH_CHARS), ok, flags: rest.slice(seq.toString(36).length) };
  });
