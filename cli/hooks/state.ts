import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { HookRun } from "../../lib/agents/claude/hooks.ts";
import type { ToolEvent } from "../../lib/capture/adapter.ts";
import { object, parseJson } from "../../lib/capture/json.ts";
import type { Session } from "../../lib/client/client.ts";
import { queueOf } from "../../lib/client/spool.ts";
import { homePath } from "../../recorder/home.ts";

const FORMAT_VERSION = 1;
const KEEP_MS = 7 * 86_400_000;

export interface HookState {
  run?: HookRun;
  /** The run's prompt and start, to find its turn in the transcript by. */
  prompt?: string;
  startedAt?: number;
  /** The transcript's id for the last turn that was filled in. */
  lastTurn?: string;
  /** Events dropped from a full spool that the timeline has not been told of. */
  untold?: number;
}

export type ReportedCall = [type: ToolEvent["type"], callId: string];

/** What one session's hooks, each a process of its own, need to know of those before. */
export class HookMemory {
  readonly #folder = homePath("hooks");
  readonly #state: string;
  /** Hooks for parallel calls run at once, so they only append, and to a file of their own. */
  readonly #reports: string;

  constructor(session: Session) {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    this.#state = join(this.#folder, `${queueOf(session)}.json`);
    this.#reports = join(this.#folder, `${queueOf(session)}.calls`);
  }

  load(): HookState {
    const { version, ...state } = object(parseJson(readIfThere(this.#state)));
    return version === FORMAT_VERSION ? state : {};
  }

  save(state: HookState): void {
    const draft = `${this.#state}.${process.pid}`;
    writeFileSync(draft, JSON.stringify({ version: FORMAT_VERSION, ...state }), { mode: 0o600 });
    renameSync(draft, this.#state);
  }

  report({ type, callId }: ToolEvent): void {
    appendFileSync(this.#reports, `${JSON.stringify([type, callId])}\n`, { mode: 0o600 });
  }

  reports(): ReportedCall[] {
    return readIfThere(this.#reports).split("\n").map(parseJson).filter(Array.isArray) as ReportedCall[];
  }

  /** Forgets the finished run's calls, and sessions that have long been idle. */
  tidy(): void {
    rmSync(this.#reports, { force: true });
    for (const name of readdirSync(this.#folder)) {
      const path = join(this.#folder, name);
      const modified = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (Date.now() - modified > KEEP_MS) rmSync(path, { force: true });
    }
  }
}

const readIfThere = (path: string): string => (existsSync(path) ? readFileSync(path, "utf8") : "");
