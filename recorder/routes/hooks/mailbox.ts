import { randomUUID } from "node:crypto";
import { readFileSync, rmdirSync, statSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { HookedAgent } from "../../../lib/agents/agent.ts";
import type { Answer, HookInput } from "../../../lib/capture/hooks/input.ts";
import { type Json, object, parseJson } from "../../../lib/capture/json.ts";
import { namesIn } from "../../../lib/capture/sessions/json-lines.ts";
import { digest } from "../../../lib/contract/digest.ts";
import { homePath } from "../../home.ts";
import { quietly, readStamped, removeOld, writeStamped } from "../../system/files.ts";
import { identify, isPidInUse, type Processes, type ProcessId, readProcesses } from "../../system/processes.ts";
import { waitFor } from "../../system/signals.ts";

const FOLLOWER = "follower";
/** The follower's pid alone, for the shell of a hook. */
const PID = "pid";
const KEEP_MS = 3_600_000;
const PAYLOAD = ".payload";

/** One hook's payload, and what it says. */
export interface HookMessage {
  id: string;
  at: number;
  payload: Json;
  input: HookInput;
}

/** The folder in which the hooks of one session, in one process of the agent, leave payloads for its follower. */
export class Mailbox {
  readonly #folder: string;

  constructor(
    private readonly agent: HookedAgent,
    private readonly session: string,
    agentPid: number,
  ) {
    this.#folder = homePath("followers", `${digest([session])}.${agentPid}`);
  }

  write(name: string, content: object): void {
    writeStamped(join(this.#folder, name), content);
  }

  read<T>(name: string): T | undefined {
    return readStamped(join(this.#folder, name));
  }

  /** Of two processes that remove one file, only one gets true. */
  remove(name: string): boolean {
    return quietly(() => unlinkSync(join(this.#folder, name)) ?? true) ?? false;
  }

  post({ id, payload }: HookMessage): void {
    this.write(id + PAYLOAD, payload);
  }

  /** Oldest first. */
  take(): HookMessage[] {
    const messages = this.#names().flatMap((name) => {
      const path = join(this.#folder, name);
      const at = quietly(() => statSync(path).mtimeMs) ?? 0;
      const payload = object(parseJson(quietly(() => readFileSync(path, "utf8")) ?? ""));
      const input = this.remove(name) && this.agent.hooks.read(payload);
      // A shell names its file by its pid, and goes by the agent's process, which can have moved to another session.
      const id = /^\d+\./.test(name) ? randomUUID() : name.slice(0, -PAYLOAD.length);
      return input && input.sessionId === this.session ? { id, at: Math.round(at), payload, input } : [];
    });
    return messages.sort((a, b) => a.at - b.at);
  }

  follower(table: Processes = readProcesses()): ProcessId | undefined {
    const follower = this.read<ProcessId>(FOLLOWER);
    return follower && table.isRunning(follower) ? follower : undefined;
  }

  noteFollower(follower: ProcessId): void {
    this.write(FOLLOWER, follower);
    writeFileSync(join(this.#folder, PID), `${follower.pid}\n`);
  }

  /** Returns false if a message came meanwhile, whose hook may have seen that there was a follower. */
  close(): boolean {
    this.remove(PID);
    this.remove(FOLLOWER);
    if (this.#names().length > 0 && !this.follower()) return false;
    quietly(() => rmdirSync(this.#folder));
    // A follower that was killed leaves its messages, which hold prompts.
    const table = readProcesses();
    removeOld(homePath("followers"), KEEP_MS, (name) =>
      table.isRunning({ pid: Number(name.split(".")[1]), birth: "" }),
    );
    return true;
  }

  #names(): string[] {
    return namesIn(this.#folder).filter((name) => name.endsWith(PAYLOAD));
  }
}

const LOOK_MS = 100;
const PICK_UP_MS = 3_000;
const STOP = "stop";

/** What a session's follower tells its hooks, since only a hook can reply to the agent. */
export class HookReplies {
  constructor(private readonly mailbox: Mailbox) {}

  /** Why the last turn was stopped, until the next is typed. */
  get stop(): string | undefined {
    return this.mailbox.read<{ why: string }>(STOP)?.why;
  }

  set stop(why: string | undefined) {
    if (why) this.mailbox.write(STOP, { why });
    else this.mailbox.remove(STOP);
  }

  /** A hook calls this before it posts the message whose answer it will wait for. */
  expect(messageId: string): void {
    this.mailbox.write(`${messageId}.asked`, identify(process.pid));
  }

  /** Waits for that answer. Undefined once the question is gone, the turn is being stopped, or the follower has exited. */
  async answerTo(messageId: string, follower: ProcessId): Promise<Answer | undefined> {
    const { mailbox } = this;
    const isAsked = (): unknown => mailbox.read(`${messageId}.asked`) && !this.stop && isPidInUse(follower.pid);
    let answer: Answer | undefined;
    while (!answer && isAsked()) {
      await sleep(LOOK_MS);
      const given = mailbox.read<Answer>(`${messageId}.answer`);
      if (given && mailbox.remove(`${messageId}.answer`)) answer = given;
    }
    this.release(messageId);
    return answer;
  }

  isExpected(messageId: string): boolean {
    const hook = this.mailbox.read<ProcessId>(`${messageId}.asked`);
    return hook !== undefined && readProcesses().isRunning(hook);
  }

  /** Whether the hook took the answer. One that it did not take is withdrawn. */
  async give(messageId: string, answer: Answer): Promise<boolean> {
    this.mailbox.write(`${messageId}.answer`, answer);
    await waitFor(() => !this.isExpected(messageId), PICK_UP_MS);
    return !this.mailbox.remove(`${messageId}.answer`);
  }

  /** Lets the hook exit with no decision. */
  release(messageId: string): void {
    this.mailbox.remove(`${messageId}.asked`);
  }
}
