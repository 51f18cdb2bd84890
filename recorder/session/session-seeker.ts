import { basename, join, resolve } from "node:path";
import type { Agent } from "../../lib/agents/agent.ts";
import { findSession, findSessions } from "../../lib/agents/find.ts";
import type { SessionSign } from "../../lib/capture/agent-process.ts";
import { namesIn } from "../../lib/capture/sessions/json-lines.ts";
import type { SessionRef } from "../../lib/capture/sessions/store.ts";
import { processesOf, signOf } from "../system/agents.ts";
import type { Processes, ProcessInfo } from "../system/processes.ts";
import { isClaimedBy, type WrapperClaims } from "./claims.ts";
import type { Folding } from "./folding.ts";
import { likeness, PATIENCE_MS } from "./prompt-match.ts";
import { SessionRecorder, type TurnWindow } from "./session-recorder.ts";

/** Listing a large history is slow, so it may take only this share of the time. */
const LISTING_SHARE = 1 / 10;
/** File times can be this coarse. */
const MTIME_SLACK_MS = 2_000;
/** An agent that started this long before ours has made its session by the time that ours does. */
const SETTLED_MS = 10_000;

/** What a wrapper knows of the agent that it looks for. */
export interface Clues extends TurnWindow {
  since: number;
  /** The command line, or what was typed. */
  words: readonly string[];
  shown?(): string;
}

/** Finds the session that one running agent writes. */
export class SessionSeeker {
  processes: ProcessInfo[] = [];
  /** What those processes showed when they were last seen. */
  sign: SessionSign | undefined;
  /** The session that the agent has named in its output. */
  statedId: string | undefined;
  /** The sessions that the last search could neither choose nor rule out. Undefined if that search was put off. */
  undecided: string[] | undefined = [];
  readonly #candidates = new Map<string, SessionRecorder>();
  readonly #own = new Set<number>();
  readonly #rivals = new Map<number, ProcessInfo>();
  #env: NodeJS.ProcessEnv = process.env;
  #cwd = process.cwd();
  #args: readonly string[];
  #listAt = 0;
  #gaveUp = false;
  /** The id that the last session was found under, or "" if it was found without one. */
  #foundBy: string | undefined;
  #signedId: string | undefined;

  constructor(
    readonly agent: Agent,
    private readonly clues: Clues,
    private readonly claims: WrapperClaims,
    private readonly folding: Folding,
  ) {
    this.#args = clues.words;
  }

  /** Call it early and often: an agent can rename its process, and nothing can be read of one that has exited. */
  see(processes: ProcessInfo[], table: Processes): void {
    for (const { pid } of processes.filter(({ pid }) => !this.#own.has(pid))) {
      this.#own.add(pid);
      this.#env = table.environmentOf(pid) ?? this.#env;
      this.#cwd = table.folderOf(pid) ?? this.#cwd;
      this.#args = [...this.#args, ...table.argumentsOf(pid)];
    }
    this.processes = processes;
  }

  /** Gives each session once, when it has a turn or one to join. An agent that names its session can go on to another. */
  seek(table: Processes, isLast: boolean): SessionRecorder | undefined {
    this.undecided = [];
    if (isLast && this.#gaveUp) return undefined;
    this.#gaveUp = isLast;
    const sign = this.processes.map((info) => signOf(this.agent, table, info, this.#env)).findLast(Boolean);
    this.sign = sign;
    this.#signedId = sign?.id ?? this.#signedId;
    const id = this.#signedId ?? this.statedId;
    if (this.#foundBy === "" || (this.#foundBy !== undefined && this.#foundBy === id)) return undefined;
    if (!isLast && performance.now() < this.#listAt) {
      this.undecided = undefined;
      return undefined;
    }

    const began = performance.now();
    const named = this.agent.process.sessionIn?.(this.#args) ?? {};
    const certain = this.#named(id ?? named.id, named.path);
    const refs = certain ? [certain] : id ? [] : this.#listed(named.folder, sign?.paths);
    if (!id && !certain) this.#noteRivals(table);
    this.#listAt = began + (performance.now() - began) / LISTING_SHARE;

    const sessions = refs.map((ref) => this.#read(ref)).filter(({ turn, earlierAt }) => turn ?? earlierAt);
    const found = certain || sign?.paths ? sessions[0] : this.#likeliest(sessions, table, isLast);
    if (found) [this.#foundBy, this.undecided] = [this.#signedId ?? "", []];
    return found;
  }

  #named(id: string | undefined, path: string | undefined): SessionRef | undefined {
    if (path) return { path: resolve(this.#cwd, path) };
    return id ? findSession(this.agent, this.#env, id) : undefined;
  }

  #listed(folder: string | undefined, open: string[] | undefined): SessionRef[] {
    if (folder) {
      const full = resolve(this.#cwd, folder);
      return namesIn(full).flatMap((name) => (name.endsWith(".jsonl") ? { path: join(full, name) } : []));
    }
    const changed = findSessions(this.agent, this.#env, (this.clues.joinFrom ?? this.clues.since) - MTIME_SLACK_MS);
    // The system gives the real path of an open file, and a home folder can be a link.
    return changed.filter(({ path }) => open?.some((file) => basename(file) === basename(path)) ?? true);
  }

  #read(ref: SessionRef): SessionRecorder {
    const key = `${ref.path} ${ref.id}`;
    const session = this.#candidates.get(key) ?? new SessionRecorder(this.agent, ref, this.clues, this.folding);
    this.#candidates.set(key, session);
    session.read();
    return session;
  }

  /** With no sign from the process, a session is known by its folder and its prompt, or by being the only one. */
  #likeliest(sessions: SessionRecorder[], table: Processes, isLast: boolean): SessionRecorder | undefined {
    const folders = [this.#cwd, ...this.#args.map((word) => resolve(this.#cwd, word.replace(/^-[\w-]+=/, "")))];
    const ageOf = ({ turn }: SessionRecorder): number => Date.now() - (turn?.startedAt ?? 0);
    const scored = sessions
      .filter(
        ({ id, file: { cwd } }) =>
          (!cwd || folders.includes(cwd)) && !isClaimedBy("wrapper", this.agent.name, id, table),
      )
      .map((session) => ({ session, score: likeness(session.turn?.prompts[0], this.#args, this.clues.shown?.()) }))
      .sort((a, b) => b.score - a.score || ageOf(b.session) - ageOf(a.session));
    this.undecided = scored.flatMap(({ session }) => (ageOf(session) < PATIENCE_MS[0] ? session.id : []));
    const [best] = scored;
    if (!best) return undefined;
    const alike = scored.filter(({ score }) => score === best.score);
    const waitedMs = isLast ? Infinity : ageOf(best.session);

    const { ahead, length } = this.claims.queue(table);
    if (length > 1) {
      const isOurTurn = isLast || (ahead === 0 && (alike.length >= length || waitedMs >= PATIENCE_MS[0]));
      return isOurTurn ? (alike[ahead] ?? best).session : undefined;
    }
    const rivals = [...this.#rivals.values()].filter(
      ({ pid, parent }) => !this.#own.has(pid) && !this.#own.has(parent),
    );
    if (this.#own.size === 0 && best.score < 2) return undefined;
    if (rivals.length === 0 && alike.length === 1) return best.session;
    if (waitedMs < PATIENCE_MS[best.score]) return undefined;
    const isNewOnlyToUs =
      !best.session.isResumed && rivals.every(({ startedAt }) => startedAt < this.clues.since - SETTLED_MS);
    return best.score > 0 || (alike.length === 1 && best.session.turn && isNewOnlyToUs) ? best.session : undefined;
  }

  /** Other processes of the same agent in the same folder. One can have exited by the time that its session is seen. */
  #noteRivals(table: Processes): void {
    for (const info of processesOf(this.agent, table)) {
      if (!this.#rivals.has(info.pid) && table.folderOf(info.pid) === this.#cwd) this.#rivals.set(info.pid, info);
    }
  }
}
