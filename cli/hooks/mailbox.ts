import { randomUUID } from "node:crypto";
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { type Json, object, parseJson } from "../../lib/capture/json.ts";
import { isRunning, type ProcessInfo, processInfo, quietly } from "../../lib/capture/processes.ts";
import { digest } from "../../lib/contract/digest.ts";
import { homePath } from "../../recorder/home.ts";

const FORMAT_VERSION = 1;
const FOLLOWER = "follower";
/** The follower's pid alone, for the shell of a hook. */
const PID = "pid";
const KEEP_MS = 3_600_000;
/** A letter from runfeed's hook, or a bare payload from its shell. */
const LETTER = /^\d+(?:-\d+\.json|\.payload)$/;

/** One hook's payload, on its way to the process that follows the session. */
export interface Letter {
  id: string;
  at: number;
  payload: Json;
}

const root = (): string => homePath("followers");

/** Where the hooks of one session, in one process of the agent, leave their payloads. */
export class Mailbox {
  readonly #folder: string;

  constructor(
    private readonly session: string,
    agentPid: number | string,
  ) {
    this.#folder = join(root(), `${digest([session])}.${agentPid}`);
  }

  write(name: string, content: object): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const draft = join(this.#folder, `${process.pid}.draft`);
    writeFileSync(draft, JSON.stringify({ version: FORMAT_VERSION, ...content }), { mode: 0o600 });
    renameSync(draft, join(this.#folder, name));
  }

  read<T>(name: string): T | undefined {
    const stored = object(parseJson(quietly(() => readFileSync(join(this.#folder, name), "utf8")) ?? ""));
    return stored.version === FORMAT_VERSION ? (stored as T) : undefined;
  }

  /** Of two processes that remove one file, only one is told true. */
  remove(name: string): boolean {
    return quietly(() => unlinkSync(join(this.#folder, name)) ?? true) ?? false;
  }

  post(letter: Letter): void {
    this.write(`${letter.at}-${process.pid}.json`, letter);
  }

  /** Oldest first. */
  take(): Letter[] {
    return this.#letters()
      .flatMap((name) => {
        const letter = name.endsWith(".json") ? this.read<Letter>(name) : quietly(() => this.#wrap(name));
        this.remove(name);
        return letter ?? [];
      })
      .sort((a, b) => a.at - b.at);
  }

  get hasFollower(): boolean {
    const follower = this.read<ProcessInfo>(FOLLOWER);
    return follower !== undefined && isRunning(follower);
  }

  noteFollower(pid: number): void {
    this.write(FOLLOWER, { ...processInfo(pid) });
    writeFileSync(join(this.#folder, PID), `${pid}\n`);
  }

  /** Returns false if a letter came meanwhile, whose hook may have seen that there was a follower. */
  close(): boolean {
    this.remove(PID);
    this.remove(FOLLOWER);
    if (this.#letters().length === 0 || this.hasFollower) {
      quietly(() => rmdirSync(this.#folder));
      return true;
    }
    this.noteFollower(process.pid);
    return false;
  }

  #wrap(name: string): Letter | undefined {
    const path = join(this.#folder, name);
    const payload = object(parseJson(readFileSync(path, "utf8")));
    // The shell goes by the process alone, which can have gone on to another session.
    if (payload.session_id !== this.session) return undefined;
    return { id: randomUUID(), at: Math.round(statSync(path).mtimeMs), payload };
  }

  #letters(): string[] {
    return (quietly(() => readdirSync(this.#folder)) ?? []).filter((name) => LETTER.test(name)).sort();
  }
}

/** Whether the hooks are recording a session. */
export const hasFollower = (session: string): boolean =>
  (quietly(() => readdirSync(root())) ?? []).some((name) => {
    const [key, pid = ""] = name.split(".");
    return key === digest([session]) && new Mailbox(session, pid).hasFollower;
  });

/** A follower that was killed leaves its letters, which hold prompts. */
export function removeAbandoned(): void {
  for (const name of quietly(() => readdirSync(root())) ?? []) {
    const folder = join(root(), name);
    const isOld = quietly(() => Date.now() - statSync(folder).mtimeMs > KEEP_MS);
    if (isOld && !processInfo(Number(name.split(".")[1]))) rmSync(folder, { recursive: true, force: true });
  }
}
