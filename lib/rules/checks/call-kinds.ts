import { type CallRow, UNKNOWN_TOOL } from "../commit/state.ts";
import { remembered } from "./remembered.ts";
import { type ShellStep, stepsOf } from "./shell-steps.ts";

// Tools are known by their names, less case, punctuation and the prefix of an MCP server.
const SHELL_TOOL =
  /^(?:bash|sh|zsh|shell|terminal|exec|localshell(?:call)?|(?:exec|execute|shell|run|runshell|runterminal)(?:command|cmd|bash)|commandexecution)$/;
const EDIT_TOOL =
  /^(?:(?:multi|notebook)?edit|write|replace|(?:apply)?patch|applydiff|filechange|(?:edit|write|writeto|create|delete|move|rename|replacein)file|(?:str|search)replace\w*)$/;
const WAIT_TOOL =
  /^(?:sleep|wait\w*|poll\w*|monitor|(?:bash|task|agent|readbackground)output(?:tool)?|listbackgroundprocesses|writestdin)$/;

const EDITORS = new Set("tee mv cp rm ln patch truncate apply_patch applypatch".split(" "));
const IN_PLACE = /^(?:-\S+ )*?(?:-[a-zA-Z]{0,3}i|--in-place)/;
/** Programs that edit only with some arguments. */
const EDITING_ARGUMENTS = new Map([
  ["sed", IN_PLACE],
  ["perl", IN_PLACE],
  [
    "git",
    /^(?:-C \S+ )?(?:apply|am|restore|revert|merge|rebase|pull|cherry-pick|clean|mv|rm|stash(?! list| show)|reset --hard|(?:checkout|switch)(?! -[bBcC] \S+$))(?: |$)/,
  ],
]);
const BACKGROUND = /background/i;
const WAITING = /^(?:sleep|wait|jobs|ps|pgrep|kill -0)(?: |$)/;

const toolNamed = remembered((tool) => {
  const name = tool
    .replace(/^.*(?:__|\.)/, "")
    .replace(/[^A-Za-z]/g, "")
    .toLowerCase();
  return { name, isShell: SHELL_TOOL.test(name), edits: EDIT_TOOL.test(name), waits: WAIT_TOOL.test(name) };
});

export const areArgsWhole = (call: CallRow): boolean => call.args !== null && !call.argsDropped && !call.inputCut;

function fieldsOf({ args }: CallRow): Record<string, unknown> | undefined {
  if (!args?.startsWith("{") && !args?.startsWith('["')) return undefined;
  try {
    const value = JSON.parse(args);
    return Array.isArray(value) ? { command: value } : value;
  } catch {
    return undefined;
  }
}

/** What a shell tool was given to run. */
export function commandOf(call: CallRow): string | string[] | undefined {
  if (!toolNamed(call.tool).isShell || !areArgsWhole(call)) return undefined;
  const fields = fieldsOf(call);
  const command = fields ? (fields.command ?? fields.cmd) : call.args;
  if (Array.isArray(command)) return command.map(String);
  return typeof command === "string" ? command : undefined;
}

/** The steps that a call ran: none unless it is a shell's, and undefined if they cannot be known. */
export function stepsRunBy(call: CallRow): ShellStep[] | undefined {
  if (call.tool === UNKNOWN_TOOL) return undefined;
  const { name, isShell } = toolNamed(call.tool);
  if (!isShell) return [];
  const command = commandOf(call);
  // `exec` is also the name of a tool whose bare text is a program in another language.
  return command === undefined || (name === "exec" && !fieldsOf(call)) ? undefined : stepsOf(command);
}

/** Its success says only that the command was started. */
export function isInBackground(call: CallRow): boolean {
  const fields = BACKGROUND.test(call.args ?? "") ? fieldsOf(call) : undefined;
  const wasAsked = fields !== undefined && Object.keys(fields).some((name) => BACKGROUND.test(name) && fields[name]);
  const header = call.type === "tool_call" ? (call.result ?? "").slice(0, 300) : "";
  return wasAsked || /^(?:Command|Process)\b.*(?:\bbackground|running with session)|"backgroundTaskId"/m.test(header);
}

export const isEditTool = (call: CallRow): boolean =>
  toolNamed(call.tool).edits && !(call.args?.includes('"view"') && fieldsOf(call)?.command === "view");

/** An edit that names its files and not its changes, so that two different ones look the same. */
export const isEditSummary = (call: CallRow): boolean =>
  toolNamed(call.tool).name === "filechange" && !/diff"|"content"/.test(call.args ?? "");

export function isEditStep({ words, writes }: ShellStep): boolean {
  const program = words[0] ?? "";
  if (writes || EDITORS.has(program) || words.includes("--write", 1) || words.includes("--fix", 1)) return true;
  const editing = EDITING_ARGUMENTS.get(program);
  if (!editing) return false;
  const args = words.slice(1).map((word) => word.replace(/\s/g, "_"));
  return editing.test(args.join(" "));
}

/** Whether a call does nothing but wait for a live process or look at it, or pauses and does something else too. */
export function waitingIn(call: CallRow): "only" | "partly" | undefined {
  if (toolNamed(call.tool).waits) return fieldsOf(call)?.chars ? undefined : "only";
  const waits = (stepsRunBy(call) ?? []).map(({ words }) => WAITING.test(words.join(" ")));
  return waits.includes(true) ? (waits.includes(false) ? "partly" : "only") : undefined;
}
