import { MAX_PAGE_BYTES } from "../../contract/limits.ts";
import { Problem } from "../../contract/problem.ts";
import type { SearchHit, SearchPage } from "../../contract/search.ts";
import { jsonBytes } from "../../contract/text.ts";
import type { Uses } from "../../platform/services.ts";
import { sessionKey } from "../../store/log/session-log.ts";
import { isComplete } from "../list.ts";
import { timelineUrl } from "../record.ts";
import { cursorFrom, type Found, type RunScan, type Scanning, scanRuns } from "../scan.ts";
import { rowsOfRun } from "./digest.ts";
import { addGrams, mayHold } from "./grams.ts";
import { type Match, matchesIn, matchesInRecord } from "./hits.ts";
import { folded } from "./texts.ts";

/** A page hands back a cursor after this long, however few hits it has. */
const TIME_BUDGET_MS = 10_000;
const LOGS_AT_ONCE = 8;

export interface SearchRequest extends RunScan {
  text: string;
  withResults?: boolean;
  limit: number;
}

type Searching = Scanning & Uses<"config" | "ring">;

/** One page of a search. A cursor is a scan's, then a dot and how many hits of its first run have been given. */
export async function search(services: Searching, request: SearchRequest): Promise<SearchPage> {
  const complete = await isComplete(services, request.tenant);
  const page = await new Search(services, request).page();
  if (complete || page.hits.length || page.nextCursor) return { ...page, complete };
  throw new Problem(503, "still_indexing", "Nothing matches yet, but older runs are still being indexed. Ask again.");
}

class Search {
  private readonly hits: SearchHit[] = [];
  private readonly wanted: string;
  private readonly grams: Set<number>;
  private readonly cursor: string | undefined;
  private readonly given: number;
  private room = MAX_PAGE_BYTES;
  private searchedBackTo: string | null = null;

  constructor(
    private readonly services: Searching,
    private readonly request: SearchRequest,
  ) {
    this.wanted = folded(request.text.normalize());
    this.grams = addGrams(new Set(), this.wanted);
    const [, cursor, given = 0] = /^(.*?)(?:\.(\d{1,9}))?$/s.exec(request.cursor ?? "") ?? [];
    this.cursor = request.cursor === undefined ? undefined : cursor;
    this.given = Number(given);
  }

  async page(): Promise<Omit<SearchPage, "complete">> {
    const nextCursor = await this.fill();
    return { hits: this.hits, nextCursor, searchedBackTo: this.searchedBackTo };
  }

  /** Returns the next page's cursor. */
  private async fill(): Promise<string | null> {
    const deadline = performance.now() + TIME_BUDGET_MS;
    for await (const { found, cursor } of scanRuns(this.services, { ...this.request, cursor: this.cursor })) {
      const likely = found.filter((run) => this.needsLog(run) || matchesInRecord(run.record, this.wanted).length);
      for (let from = 0; from < likely.length; from += LOGS_AT_ONCE) {
        const runs = likely.slice(from, from + LOGS_AT_ONCE);
        const matches = await Promise.all(runs.map((run) => this.matchesOf(run)));
        for (const [index, run] of runs.entries()) {
          const rest = this.take(run, matches[index] ?? []);
          if (rest) return rest;
        }
        if (performance.now() > deadline) return (runs.at(-1) as Found).cursor;
      }
      this.searchedBackTo = found.at(-1)?.record.startedAt ?? this.searchedBackTo;
      if (performance.now() > deadline) return cursor;
    }
    return null;
  }

  /** An open run has no digest yet, and no digest covers results. */
  private needsLog({ digest }: Found): boolean {
    return this.request.withResults === true || !digest?.grams || mayHold(digest.grams, this.grams);
  }

  private givenOf(run: Found): number {
    return cursorFrom(run.key) === this.cursor ? this.given : 0;
  }

  /** Those that no earlier page gave, and one more than this page can take. */
  private async matchesOf(run: Found): Promise<Match[]> {
    const { record, digest } = run;
    const { tenant, limit, withResults = false } = this.request;
    const { head } = await this.services.sessions.tip(sessionKey({ tenant, ...record }));
    if (!head || head.content.state.erased) return [];
    const range = { runId: record.runId, from: record.startSeq, to: digest?.lastSeq ?? head.last };
    const rows = this.needsLog(run) ? rowsOfRun(this.services, head, range) : [];

    const matches: Match[] = [];
    let skip = this.givenOf(run);
    for await (const match of matchesIn(record, rows, this.wanted, withResults)) {
      if (skip-- <= 0 && matches.push(match) > limit) break;
    }
    return matches;
  }

  /** Adds a run's hits. If the page fills first, returns the cursor for the rest. */
  private take(run: Found, matches: readonly Match[]): string | undefined {
    const { instanceId, sessionId, runId, objective, status, inferred, startedAt } = run.record;
    const { publicUrl } = this.services.config;
    this.searchedBackTo = startedAt;
    for (const [index, match] of matches.entries()) {
      const url = publicUrl ? timelineUrl(publicUrl, run.record, match.seq) : null;
      const hit = { instanceId, sessionId, runId, ...match, url, objective, status, inferred, startedAt };
      this.room -= jsonBytes(hit) + 1;
      const isFull = this.hits.length === this.request.limit || (this.room < 0 && this.hits.length > 0);
      if (isFull) return `${cursorFrom(run.key)}.${this.givenOf(run) + index}`;
      this.hits.push(hit);
    }
    return undefined;
  }
}
