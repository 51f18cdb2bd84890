import type { ToolEvent } from "../../capture/adapter.ts";
import { spokenText } from "../../capture/content.ts";
import { type Json, object, text } from "../../capture/json.ts";
import type { TurnLog } from "../../capture/sessions/turn-log.ts";
import { MAX_OPEN_CALLS } from "../../contract/limits.ts";
import { toolEvents } from "./messages.ts";

const LAUNCHING_TOOLS = new Set<unknown>(["Agent", "Task"]);
const ENDED_TASK = new Set<unknown>(["completed", "failed", "killed"]);

/** The calls in a transcript, and the subagents that they launch. */
export class Calls {
  /** The subagents and workflows that this turn has left running. */
  readonly background = new Set<string>();
  readonly #open = new Map<string, Extract<ToolEvent, { type: "tool_start" }>>();
  /** A result can be logged before its call. It waits for the call, which names its tool, until the turn ends. */
  readonly #early = new Map<string, ToolEvent>();
  /** Old versions write a subagent's records among the session's own. This is the call that each is under. */
  readonly #parents = new Map<unknown, string>();

  constructor(private readonly log: TurnLog) {}

  read(record: Json, isInlineSubagent = false): void {
    const parentCallId = isInlineSubagent ? this.#parentOf(record) : undefined;
    for (const event of toolEvents(record)) {
      if (event.type === "tool_start") this.#start({ ...event, parentCallId, cwd: this.#folderFor(event, record) });
      else this.#result({ ...event, parentCallId }, object(record.toolUseResult));
    }
  }

  /** Gives up on the results that have no call. */
  flush(): void {
    for (const result of this.#early.values()) this.log.add(result);
    this.#early.clear();
    this.#open.clear();
    this.#parents.clear();
    this.background.clear();
  }

  /** The shell keeps its folder between calls, so the record's is out of date if an earlier command has yet to run. */
  #folderFor({ kind }: ToolEvent, record: Json): string | undefined {
    const isBehindShell = [...this.#open.values()].some((open) => open.kind === "shell");
    return kind === "shell" && !isBehindShell ? text(record.cwd) : undefined;
  }

  #start(event: Extract<ToolEvent, { type: "tool_start" }>): void {
    const { callId } = event;
    const result = this.#early.get(callId);
    this.log.add(event);
    if (LAUNCHING_TOOLS.has(event.tool)) this.log.launch({ callId, prompt: text(object(event.args).prompt) });
    if (result) this.log.add(result);
    if (!this.#early.delete(callId)) this.#open.set(callId, event);
  }

  #result(event: ToolEvent, outcome: Json): void {
    const { callId } = event;
    const start = this.#open.get(callId);
    const id = text(outcome.agentId);
    const isWorkflow = outcome.taskType === "local_workflow";
    // All the subagents of a workflow are filed under the id of its run.
    const launched = isWorkflow ? text(outcome.runId) : id;
    if (launched) this.log.launch({ callId, id: launched });
    const task = isWorkflow ? text(outcome.taskId) : id;
    if (task && outcome.status === "async_launched") this.background.add(task);
    const isOver = start?.tool === "TaskStop" || ENDED_TASK.has(object(outcome.task).status);
    if (isOver) this.background.delete(text(object(start?.args).task_id) ?? "");
    if (this.#open.delete(callId) || this.#early.size >= MAX_OPEN_CALLS) this.log.add(event);
    else this.#early.set(callId, { ...event, at: this.log.at });
  }

  #parentOf(record: Json): string | undefined {
    const launched = (): string | undefined => {
      const said = spokenText(object(record.message));
      return [...this.#open.values()].find(({ args }) => text(object(args).prompt)?.trim() === said)?.callId;
    };
    const parent = record.parentUuid ? this.#parents.get(record.parentUuid) : launched();
    if (parent) this.#parents.set(record.uuid, parent);
    return parent;
  }
}
