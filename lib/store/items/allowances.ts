import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { Problem } from "../../contract/problem.ts";
import { KeyedMutex } from "../table/keyed-mutex.ts";
import { type Revised, revise } from "../table/revise.ts";
import type { Table } from "../table/table.ts";

/** The only items that the functions which answer queries may write. */
export const ALLOWANCE_PREFIX = "allowance#";

const FULL_MS = 30_000;
/** Milliseconds given back for each that passes. */
const REFILL_RATE = 0.25;
/** Bounds the wait at a minute, however many queries were under way when the allowance ran out. */
const MAX_DEBT_MS = 60_000 * REFILL_RATE;
/** A function adds its use to the table's total in steps of this size, so an ordinary query costs no extra call. */
const SHARE_EVERY_MS = 1_000;
/** Refusing takes time too, so a caller that ignores `Retry-After` must not be able to spin. */
const REFUSAL_PAUSE_MS = 250;
const CACHED_KEYS = 1_000;

export type QueryKind = "runs" | "stats" | "search";

/** A token bucket of query time, as it stood at the time `at`. */
interface Balance {
  leftMs: number;
  at: number;
}

interface Account {
  balance?: Balance;
  /** Spent here, and not yet in the table. */
  unsharedMs: number;
}

/** A clock that is put back refills it too, so that a key is not locked out until the clock catches up. */
const leftAt = (balance: Balance | undefined, now: number): number =>
  balance ? Math.min(balance.leftMs + Math.abs(now - balance.at) * REFILL_RATE, FULL_MS) : FULL_MS;

const charged = (balance: Balance | undefined, spentMs: number, now: number): Balance => ({
  leftMs: Math.max(leftAt(balance, now) - spentMs, -MAX_DEBT_MS),
  at: now,
});

/** Limits the time that each key's queries may take. Time, because one query can cost a thousand times another. */
export class Allowances {
  private readonly accounts = new LRUCache<string, Account>({ max: CACHED_KEYS });
  private readonly turns = new KeyedMutex();

  constructor(
    private readonly table: Table,
    private readonly now: () => number,
    private readonly onUnshared: (error: Error) => void,
  ) {}

  /**
   * Runs `query` and charges the key for it, or throws a 429. A process runs a key's queries of one `kind` one at a
   * time, and charges for the wait too: a hundred sent at once cost the key more, and other callers no more.
   */
  async spend<T>(keyId: string, kind: QueryKind, query: () => Promise<T>): Promise<T> {
    const account = this.accounts.get(keyId) ?? { unsharedMs: 0 };
    this.accounts.set(keyId, account);
    const arrivedAt = performance.now();
    const answer = await this.turns.run(`${keyId} ${kind}`, async () => {
      const leftMs = leftAt(account.balance, this.now());
      if (leftMs <= 0) return { waitMs: -leftMs / REFILL_RATE };
      return { result: await query().finally(() => this.charge(keyId, account, performance.now() - arrivedAt)) };
    });
    if (answer.waitMs === undefined) return answer.result;

    await sleep(REFUSAL_PAUSE_MS);
    const retryAfterSeconds = Math.max(Math.ceil(answer.waitMs / 1000), 1);
    const detail = `This key has used up its time for queries. Ask again in ${retryAfterSeconds} s.`;
    throw new Problem(429, "rate_limited", detail, { retryAfterSeconds });
  }

  private async charge(keyId: string, account: Account, spentMs: number): Promise<void> {
    account.balance = charged(account.balance, spentMs, this.now());
    account.unsharedMs += spentMs;
    const { unsharedMs } = account;
    if (unsharedMs < SHARE_EVERY_MS) return;

    account.unsharedMs = 0;
    const key = { pk: ALLOWANCE_PREFIX + keyId, sk: "allowance" };
    try {
      const known = await this.table.get<Balance & Revised>(key);
      const add = (item?: Balance): Balance & Revised => ({ ...key, ...charged(item, unsharedMs, this.now()) });
      const shared = await revise(this.table, key, known, add);
      account.balance = charged(shared, account.unsharedMs, this.now());
    } catch (error) {
      // Reads must go on when nothing can be written, as on a full disk. This process's own count still holds.
      this.onUnshared(error as Error);
    }
  }
}
