// What a call does: as its producer states it, or else as its tool's name and arguments suggest.
import type { ToolKind } from "../contract/terms.ts";

interface CallStart {
  type: "tool_start";
  seq: number;
  at: string;
  tool: string;
  parentCallId?: string;
  args: string | null;
  argsDropped?: number;
  inputCut?: true;
  kind?: ToolKind;
  command?: string;
  commandDropped?: number;
  cwd?: string;
  cwdDropped?: number;
  paths?: string[];
  pathsDropped?: number;
}

export interface Receipt extends Omit<CallStart, "type"> {
  type: "tool_call";
  ok: boolean | null;
  denied?: true;
  result: string | null;
  resultDropped?: number;
  outputCut?: true;
  startSeq?: number;
  startedAt: string | null;
  endedAt: string | null;
  hidden?: { resultTail?: number };
}

/** The fields of a tool row that checks read. The rows' own type depends on the checks, so it cannot be used here. */
export type Call = CallStart | Receipt;

const KINDS_BY_NAME: [ToolKind, RegExp][] = [
  [
    "shell",
    /^(?:bash|sh|zsh|shell|terminal|exec|localshell(?:call)?|(?:exec|execute|shell|run|runshell|runterminal)(?:command|cmd|bash)|commandexecution)$/,
  ],
  [
    "edit",
    /^(?:(?:multi|notebook)?edit|write|create|replace|(?:apply)?patch|applydiff|filechange|(?:edit|write|writeto|create|delete|move|rename|replacein)file|(?:str|search)replace\w*)$/,
  ],
  [
    "wait",
    /^(?:sleep|wait\w*|poll\w*|monitor|(?:bash|task|agent|readbackground)output(?:tool)?|listbackgroundprocesses|writestdin)$/,
  ],
  [
    "read",
    /^(?:read|read(?:many|text|multiple)?files?|notebookread|view(?:image)?|ls|list(?:dir|directory)?|glob|grep(?:files|search)?|find|searchfilecontent|toolsearch|(?:google)?web(?:search(?:call)?|fetch)|todo(?:read|write|list)|writetodos|updateplan|task(?:create|update|get|list)|(?:enter|exit)planmode|askuserquestion)$/,
  ],
];

/** Shells with a syntax of their own, which would be misread as Bash. */
const FOREIGN_SHELL = /^(?:powershell|pwsh|cmd|fish|nu)$/;
const BACKGROUND = /background/i;

/** A tool's name without its case, its punctuation and the prefix of an MCP server. */
export const plainName = ({ tool }: Call): string =>
  tool
    .replace(/^.*(?:__|\.)/, "")
    .replace(/[^A-Za-z]/g, "")
    .toLowerCase();

export const areArgsWhole = (call: Call): boolean => call.args !== null && !call.argsDropped && !call.inputCut;

/** The arguments, if they are a JSON object. A bare list is a program with its arguments. */
export function fieldsOf({ args }: Call): Record<string, unknown> | undefined {
  if (!args?.startsWith("{") && !args?.startsWith('["')) return undefined;
  try {
    const value = JSON.parse(args);
    return Array.isArray(value) ? { command: value } : value;
  } catch {
    return undefined;
  }
}

export function kindOf(call: Call): ToolKind {
  if (call.kind) return call.kind;
  const name = plainName(call);
  if (FOREIGN_SHELL.test(name)) return "shell";
  const kind = KINDS_BY_NAME.find(([, names]) => names.test(name))?.[0] ?? "other";
  if (kind === "edit" && fieldsOf(call)?.command === "view") return "read";
  if (kind === "wait" && fieldsOf(call)?.command) return "other";
  // This tool waits for a process only when it has nothing to type into it.
  if (name === "writestdin" && (!fieldsOf(call) || fieldsOf(call)?.chars)) return "other";
  return kind;
}

/** What a shell tool was given to run, if that was seen whole and is in the syntax of Bash. */
export function commandOf(call: Call): string | string[] | undefined {
  if (kindOf(call) !== "shell" || FOREIGN_SHELL.test(plainName(call))) return undefined;
  if (call.command !== undefined) return call.commandDropped ? undefined : call.command;
  const fields = fieldsOf(call);
  // `exec` is also the name of a tool whose bare text is a program in another language.
  if (!areArgsWhole(call) || (!fields && plainName(call) === "exec")) return undefined;
  const command = fields ? (fields.command ?? fields.cmd) : call.args;
  if (Array.isArray(command)) return command.map(String);
  return typeof command === "string" ? command : undefined;
}

/** The call's success says only that its command was started. */
export function isInBackground(receipt: Receipt): boolean {
  const wasAsked = Object.entries(fieldsOf(receipt) ?? {}).some(([name, value]) => BACKGROUND.test(name) && value);
  const header = (receipt.result ?? "").slice(0, 300);
  return wasAsked || /^(?:Command|Process)\b.*(?:\bbackground|running with session)|"backgroundTaskId"/m.test(header);
}
