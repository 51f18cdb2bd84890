import { contentText } from "../../capture/content.ts";
import { type Json, object, parseJson, serialise, text } from "../../capture/json.ts";
import type { TurnLog } from "../../capture/sessions/turn-log.ts";
import { digest } from "../../contract/digest.ts";
import { type Outcome, readOutput, succeeded, type Work, workIn } from "./items.ts";
import { describeCodexCall, SCRIPT_TOOL } from "./tools.ts";

/** How a script prints what `exec_command` gave it. */
const PRINTED_EXIT = /"exit_code":\s*(-?\d+)/g;

type Receipt = Outcome & { tool?: string; args?: unknown; at?: number };

/** An MCP server's tool has the server as its namespace. */
function toolName({ name, namespace }: Json, type: string): string {
  const server = text(namespace)?.startsWith("mcp__") ? `${String(namespace).replace(/_+$/, "")}__` : "";
  return text(name) ? `${server}${name}` : type;
}

interface Call {
  callId: string;
  /** Its source, if it is a cell of JavaScript. */
  script: string | undefined;
  hasReceipt: boolean;
  /** What the model was told while the work went on. */
  interim?: Receipt;
}

/**
 * The calls in a rollout. In code mode the model writes a cell of JavaScript, and the calls are the commands that it
 * runs. Nothing is written when one of those starts, so the cell is shown as started, and its first command settles it.
 */
export class Calls {
  readonly #open = new Map<string, Call>();
  readonly #settled = new Set<string>();
  readonly #unjudged = new Map<string, Receipt>();
  /** Cells whose command outlived its turn, and is killed when Codex exits. */
  #leftRunning: Call[] = [];

  constructor(private readonly log: TurnLog) {}

  /** Reads what the model asked for, or was told. */
  read(item: Json): void {
    const callId = text(item.call_id);
    const type = text(item.type) ?? "";
    if (!type.endsWith("_output")) this.release();
    if (type.endsWith("_call")) {
      if (callId) this.#start(callId, toolName(item, type), item.arguments ?? item.input ?? item.action);
      else this.#hosted(item, type);
    } else if (callId && type === "tool_search_output") {
      this.#settle(callId, { ok: succeeded(item), result: contentText(item.tools) });
    } else if (callId) this.#output(callId, item.output);
  }

  /** Stops waiting for Codex's own record of the results that stated no verdict. */
  release(): void {
    for (const [callId, receipt] of this.#unjudged) this.#settle(callId, receipt);
  }

  /** Reads Codex's own record of what a tool did, which has the verdict that the model's does not. */
  readEvent(item: Json): void {
    const callId = text(item.id) ?? text(item.call_id) ?? "";
    const spawned =
      item.kind === "started"
        ? item.agent_thread_id
        : item.tool === "spawn_agent"
          ? item.receiver_thread_ids
          : item.new_thread_id;
    const id = text([spawned].flat()[0]);
    if (id) {
      this.log.launch({ callId, id });
      if (this.#open.has(callId)) this.#settle(callId, { ok: true, result: `Started the subagent ${id}` });
    }
    const work = workIn(item);
    if (!work || this.#settled.has(work.id)) return;
    // The start has the tool and the arguments as the model gave them.
    const { id: _id, hint: _hint, tool: _tool, args: _args, ...outcome } = work;
    if (this.#open.has(work.id)) this.#settle(work.id, outcome);
    else this.#ranInCell(work);
  }

  /** At the end of a turn, a command that is still running has no verdict. */
  flush(): void {
    this.release();
    const running = [...this.#open.values()].filter(({ interim, hasReceipt }) => interim && !hasReceipt);
    for (const { callId, interim } of running) if (interim) this.#settle(callId, { ...interim, ok: null });
    this.#leftRunning = [...this.#leftRunning, ...running.filter(({ script }) => script)];
    this.#open.clear();
  }

  #start(callId: string, tool: string, args: unknown): void {
    this.#settled.delete(callId);
    this.#open.set(callId, { callId, script: tool === SCRIPT_TOOL ? text(args) : undefined, hasReceipt: false });
    this.log.add({ type: "tool_start", callId, tool, args, ...describeCodexCall(tool, args, this.log.about.cwd) });
  }

  /** The provider runs these itself, so one record is the whole call. */
  #hosted(item: Json, type: string): void {
    const callId = text(item.id) ?? digest([this.log.at, serialise(item)]);
    const args = item.action ?? item.arguments ?? item.revised_prompt;
    const tool = type.replace(/_call$/, "");
    this.log.add({ type: "tool_call", callId, tool, args, ...describeCodexCall(tool, args), ok: succeeded(item) });
  }

  #settle(callId: string, receipt: Receipt): void {
    const call = this.#open.get(callId);
    this.#settled.add(callId);
    this.#unjudged.delete(callId);
    if (call) call.hasReceipt = true;
    if (!call?.script || call.interim) this.#open.delete(callId);
    this.log.add({ type: "tool_call", callId, ...receipt });
  }

  #output(callId: string, output: unknown): void {
    const call = this.#open.get(callId);
    if (this.#settled.has(callId)) return void this.#open.delete(callId);
    const { isRunning, ...outcome } = readOutput(output);
    const id = text(object(outcome.result.startsWith('{"agent_id"') && parseJson(outcome.result)).agent_id);
    if (id) this.log.launch({ callId, id });

    // A cell says that it completed whatever became of its commands.
    const ranCommand = outcome.ok && call?.script?.includes("exec_command");
    const exits = ranCommand ? [...outcome.result.matchAll(PRINTED_EXIT)] : [];
    if (call && (isRunning || (ranCommand && exits.length === 0))) call.interim = { ...outcome, at: this.log.at };
    else if (call && outcome.ok === null) this.#unjudged.set(callId, { ...outcome, at: this.log.at });
    else {
      this.#settle(callId, exits.some(([, code]) => code !== "0") ? { ...outcome, ok: false } : outcome);
      this.#open.delete(callId);
    }
  }

  /** A command does not name its cell. That is the one whose source has it, else the oldest that is running. */
  #ranInCell({ id, hint, ...receipt }: Work): void {
    const asks = ({ script }: Call): boolean =>
      !!hint && !!script && (script.includes(hint) || script.includes(JSON.stringify(hint).slice(1, -1)));
    const cells = [...this.#open.values()].filter(({ script }) => script);
    const asking = cells.filter(asks);
    const left = asking.length === 0 ? this.#leftRunning.findIndex(asks) : -1;
    if (left >= 0) this.#leftRunning.splice(left, 1);
    if (left >= 0 || !this.log.isOpen) return;
    const running = cells.find(({ interim }) => !interim);
    const cell = asking.find(({ hasReceipt }) => !hasReceipt) ?? asking[0] ?? running ?? cells[0];
    if (cell && !cell.hasReceipt) this.#settle(cell.callId, receipt);
    else this.log.add({ type: "tool_call", callId: id, ...receipt });
    this.#settled.add(id);
  }
}
