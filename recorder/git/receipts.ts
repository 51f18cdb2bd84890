import { posix } from "node:path";
import { type AgentEvent, isToolEvent, type ToolEvent } from "../../lib/capture/adapter.ts";
import { PULL_REQUEST_URL } from "../../lib/contract/change-limits.ts";
import type { ChangedFile, Commit, StatedChanges } from "../../lib/contract/changes.ts";
import { commandsIn } from "./shell-commands.ts";

/** `[main 3f9a2c1] Fix add`, also with `(root-commit)` or `detached HEAD`. */
const COMMIT_LINE = /^\[(detached HEAD|\S+)(?: \(root-commit\))? ([0-9a-f]{7,64})\] (.*)$/;
const MAY_PUBLISH = /\b(?:commit|cherry-pick|revert|create)\b/;
const PULL_REQUEST_TOOL = /create_(?:pull|merge)_request$/;
/** Outside the run's folder, these hold scratch files and an agent's own notes. */
const NOT_WORK = /^\/(?:private\/)?(?:tmp|var\/folders)\/|\/AppData\/|\/\./;

type Call = Pick<ToolEvent, "tool" | "kind" | "command" | "cwd" | "paths">;
type Receipt = Extract<AgentEvent, { type: "tool_call" }>;

const slashed = (path: string): string => (/^[a-z]:\\/i.test(path) ? `/${path.replaceAll("\\", "/")}` : path);
const sum = (a: number | null, b: number | null): number | null => (a === null || b === null ? null : a + b);

/** A result is text, or JSON with the text somewhere in it. */
const linesOf = (result: unknown): string[] =>
  typeof result === "string" ? result.split(/\r?\n/) : Object.values(result ?? {}).flatMap(linesOf);

/** What one run's calls show that it changed. */
export class Receipts {
  #folder: string | undefined;
  #branch: string | undefined;
  readonly #open = new Map<string, Call>();
  readonly #files = new Map<string, ChangedFile>();
  readonly #commits: (Commit & { branch: string })[] = [];
  readonly #pullRequests = new Set<string>();

  /** Give it each event of the run, in order, with its bodies. */
  see(event: AgentEvent): void {
    if (event.type === "run_start") this.#folder ??= event.cwd ? slashed(event.cwd) : undefined;
    if (!isToolEvent(event)) return;
    const start = this.#open.get(event.callId);
    const call: Call = {
      tool: event.tool ?? start?.tool,
      kind: event.kind ?? start?.kind,
      command: event.command ?? start?.command,
      cwd: event.cwd ?? start?.cwd,
      paths: event.paths ?? start?.paths,
    };
    if (event.type === "tool_start") this.#open.set(event.callId, call);
    else {
      this.#open.delete(event.callId);
      if (call.kind === "edit") this.#seeEdit(call, event);
      else this.#seePublishing(call, event);
    }
  }

  get commits(): Commit[] {
    return this.#commits.map(({ sha, subject }) => ({ sha, subject }));
  }

  get pullRequests(): string[] {
    return [...this.#pullRequests];
  }

  /** Undefined if the calls show no change, since that is not the same as there being none. */
  get changes(): StatedChanges | undefined {
    const { commits, pullRequests } = this;
    const files = [...this.#files.values()];
    if (files.length + commits.length + pullRequests.length === 0) return undefined;
    return { source: "receipts", branch: this.#branch, files, commits, pullRequests };
  }

  #seeEdit({ cwd, paths }: Call, receipt: Receipt): void {
    if (receipt.ok !== true) return;
    const unknown = (path: string): ChangedFile => ({ path, status: "modified", added: null, removed: null });
    for (const edit of receipt.files ?? paths?.map(unknown) ?? []) {
      const path = this.#shown(edit.path, cwd);
      if (!path) continue;
      const from = edit.from && this.#shown(edit.from, cwd);
      const earlier = this.#files.get(from || path);
      this.#files.delete(from || path);
      const file = combined(earlier, { ...edit, path, from: from || undefined });
      if (file) this.#files.set(path, file);
    }
  }

  /** Relative to the run's folder if it lies in it. */
  #shown(path: string, cwd: string | null | undefined): string | undefined {
    const folder = this.#folder;
    const given = slashed(path);
    const whole = posix.isAbsolute(given) ? posix.normalize(given) : posix.join(slashed(cwd ?? folder ?? ""), given);
    if (!folder || !posix.isAbsolute(whole)) return whole;
    const inside = posix.relative(folder, whole);
    if (!inside.startsWith("../")) return inside;
    return NOT_WORK.test(whole) ? undefined : whole;
  }

  #seePublishing({ tool, command }: Call, { ok, result }: Receipt): void {
    const commands = command && MAY_PUBLISH.test(command) ? commandsIn(command) : [];
    const ran = (pattern: RegExp): string[][] => commands.filter((words) => pattern.test(words.join(" ")));

    // A commit stands even if the push after it failed, so the call's verdict does not matter.
    const committing = ran(/^(?:\S*\/)?git (?:\S+ )*?(?:commit|cherry-pick|revert)(?: |$)/);
    const printed = committing.length > 0 ? linesOf(result).map((line) => COMMIT_LINE.exec(line)) : [];
    for (const [index, [, branch = "", sha = "", subject = ""]] of printed.filter((each) => each !== null).entries()) {
      if (this.#commits.some((each) => each.sha === sha)) continue;
      const amended = this.#commits.findLastIndex((each) => each.branch === branch);
      if (committing[index]?.includes("--amend") && amended >= 0) this.#commits.splice(amended, 1);
      this.#commits.push({ sha, subject, branch });
      this.#branch = branch === "detached HEAD" ? undefined : branch;
    }

    const byTool = PULL_REQUEST_TOOL.test(tool ?? "");
    const opened = byTool ? 1 : ran(/^(?:\S*\/)?(?:gh pr|glab mr) create(?: |$)/).length;
    if (opened === 0 || ok === false) return;
    const lines = linesOf(result);
    // gh prints the URL of a pull request that is already open too, after a line that says so.
    const texts = byTool
      ? lines.flatMap((line) => line.split(/["\s\\]/))
      : lines.filter((_, index) => !lines[index - 1]?.includes("already exists")).map((line) => line.trim());
    for (const url of texts.filter((text) => PULL_REQUEST_URL.test(text)).slice(0, opened)) this.#pullRequests.add(url);
  }
}

/** Two edits of one file as one. Undefined for a file that was added and then deleted. */
function combined(earlier: ChangedFile | undefined, later: ChangedFile): ChangedFile | undefined {
  if (!earlier) return later;
  const lines = { added: sum(earlier.added, later.added), removed: sum(earlier.removed, later.removed) };
  const { path } = later;
  if (earlier.status === "added") return later.status === "deleted" ? undefined : { path, status: "added", ...lines };
  const from = earlier.from ?? later.from;
  if (later.status === "deleted") return { path: from ?? path, status: "deleted", ...lines };
  return from ? { path, status: "renamed", from, ...lines } : { path, status: "modified", ...lines };
}
