import { digest } from "../../contract/digest.ts";
import type { SessionRef } from "../../contract/ids.ts";
import type { RunRecord } from "../../contract/runs.ts";
import { iso } from "../../contract/time.ts";
import type { Spend } from "../../contract/usage.ts";
import type { ModelUsage } from "../../rules/lifecycle/spend.ts";
import { decompress } from "../log/commit.ts";
import type { ItemKey } from "../table/schema.ts";

/** A record as it is stored. Its link depends on the deployment, and its spend is summed from `usage`. */
export type StoredRecord = Omit<RunRecord, "url" | keyof Spend> & {
  usage?: ModelUsage[];
  /** The hashes of the commits that the run made. The stored `changes` has only their count. */
  shas?: string[];
  /** What decides between two reports of one turn. `isSupervised`: it has checks or controls. */
  route?: { source?: "file" | "telemetry"; isSupervised?: true; isSilent?: true; reportedAt: string };
};

export interface RunRef extends SessionRef {
  runId: string;
  startedAt: number;
}

/**
 * When a run started, then `#` and a hash of its ids. It is the sort key of the run's record, search filter and
 * lookups. It is also a reader's cursor, which may pass over other people's runs, so it reveals no id.
 */
export type RunKey = string;

/**
 * One run's record. An item with no `body` is a tombstone, which stops a slow writer from restoring a removed record.
 */
export interface RunItem extends ItemKey {
  /** The key of the commit that it reflects. */
  asOf: string;
  body?: Uint8Array;
  /** The seq of an ended run's last row. */
  lastSeq?: number;
  /** The hashes of the lookups that lead to it. */
  lookups?: string[];
  /** Another session's report of the same turn counts in its place. */
  isDuplicate?: boolean;
  /** Its sort key in the index of open runs, or in that of ended ones. */
  listedAs?: string;
}

/** Sort keys from `from`, inclusive, to `to`, exclusive. A time in ISO form can be either bound. */
export interface KeyRange {
  from: string;
  to: string;
}

export const ALL_KEYS: KeyRange = { from: "0000", to: "9999-13" };

export const runKey = ({ instanceId, sessionId, runId, startedAt }: RunRef): RunKey =>
  `${iso(startedAt)}#${digest([instanceId, sessionId, runId])}`;

export const monthOf = (key: string): string => key.slice(0, "YYYY-MM".length);

/** Records and search filters each have a partition for every month of a tenant. */
export const monthlyKey = (kind: "runs" | "filters", tenant: string, sk: string): ItemKey => ({
  pk: `${kind}#${tenant}#${monthOf(sk)}`,
  sk,
});

/** A run's sort key among the ended runs. */
export const endedKey = (key: RunKey, endedAt: string): string => endedAt + key.slice(key.indexOf("#"));

export const recordIn = (item: RunItem | undefined): StoredRecord | undefined =>
  item?.body && JSON.parse(decompress(item.body).json.toString());

/** The same, unless another report of its turn counts in its place. */
export const countedRecordIn = (item: RunItem | undefined): StoredRecord | undefined =>
  item?.isDuplicate ? undefined : recordIn(item);

export const KEYS_BETWEEN = "pk = :pk AND sk BETWEEN :from AND :to";

/** BETWEEN includes its upper bound, so `to` becomes the text just before it. */
export function boundsOf({ from, to }: KeyRange): Record<string, string> {
  const before = `${to.slice(0, -1)}${String.fromCharCode(to.charCodeAt(to.length - 1) - 1)}~`;
  return { ":from": from, ":to": before };
}
