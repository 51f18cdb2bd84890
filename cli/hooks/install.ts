import { execFileSync } from "node:child_process";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import {
  CALL_HOOKS,
  type HookName,
  knowsHook,
  stoppingHooks,
  TURN_HOOKS,
} from "../../lib/agents/claude/hooks-known.ts";
import type { Json } from "../../lib/capture/json.ts";
import { instancePath } from "../../lib/client/client.ts";
import { findConnection } from "../../recorder/connection.ts";
import { canStop } from "../control/options.ts";
import { terminalText } from "../terminal-text.ts";
import { DEFAULT_INSTANCE, type HookOptions, hookArguments } from "./options.ts";
import { hooksIn, withHooks, writeHooks } from "./settings.ts";
import { withShortcut } from "./shortcut.ts";

const HOOK_TIMEOUT_SECONDS = 10;
/** A prompt can be answered from afar for as long as its hook runs. */
const ANSWER_TIMEOUT_SECONDS = 7 * 86_400;
const VERSION_TIMEOUT_MS = 15_000;

export interface InstallOptions extends HookOptions {
  write?: string | true;
  http?: boolean;
  command?: string;
}

const userSettings = (): string => join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "settings.json");

/** runfeed's entries in the user's settings, and in those of the project in the current folder. */
export const installedHooks = (): { agent: string; path: string; commands: string[] }[] =>
  [...new Set([userSettings(), resolve(".claude", "settings.json"), resolve(".claude", "settings.local.json")])]
    .map((path) => ({ agent: DEFAULT_INSTANCE, path, commands: hooksIn(path) }))
    .filter(({ commands }) => commands.length > 0);

export function installedVersion(program: string): string | undefined {
  try {
    const printed = execFileSync(program, ["--version"], { stdio: "pipe", timeout: VERSION_TIMEOUT_MS });
    return /\d+\.\d+\.\d+/.exec(String(printed))?.[0];
  } catch {
    return undefined;
  }
}

const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function commandHook(name: HookName, options: InstallOptions): Json {
  const self = [process.execPath, ...process.execArgv, resolve(process.argv[1] ?? "")].map(shellWord).join(" ");
  const args = ["hooks", "claude-code", ...hookArguments(options)].map(shellWord).join(" ");
  const plain = `${options.command ?? self} ${args}`;
  const waits = name === "PermissionRequest" && options.allowControl;
  // Settings that name their own command are shared, perhaps with a system that has no such shell.
  const isPlain = options.command || process.platform === "win32" || waits || name === "UserPromptSubmit";
  return {
    type: "command",
    command: isPlain ? plain : withShortcut(name, plain),
    timeout: waits ? ANSWER_TIMEOUT_SECONDS : HOOK_TIMEOUT_SECONDS,
  };
}

function httpHook({ instance = DEFAULT_INSTANCE }: InstallOptions): Json {
  const service = process.env.RUNFEED_URL?.trim().replace(/\/+$/, "") || findConnection().url;
  return {
    type: "http",
    url: `${service}${instancePath(instance)}/hooks/claude-code`,
    headers: { Authorization: "Bearer $RUNFEED_KEY" },
    allowedEnvVars: ["RUNFEED_KEY"],
    timeout: HOOK_TIMEOUT_SECONDS,
  };
}

export function install(options: InstallOptions): void {
  // The transcript is followed only by a process that can tell whether the agent is still there.
  const isUnfollowed = options.http || process.platform === "win32";
  const version = installedVersion("claude");
  const extra = [...(isUnfollowed ? CALL_HOOKS : []), ...(canStop(options) ? stoppingHooks(version) : [])];
  const names = [...new Set([...TURN_HOOKS, ...extra])];
  const unknown = names.filter((name) => !knowsHook(version, name));
  if (unknown.length > 0) {
    const why = version ? `Claude Code ${version} does not know them` : "`claude --version` did not answer";
    console.error(`Hooks left out, because ${why}: ${unknown.join(", ")}. Run this again once it is up to date.`);
  }
  const known = names.filter((name) => !unknown.includes(name));
  const wanted = Object.fromEntries(
    known.map((name) => [name, options.http ? httpHook(options) : commandHook(name, options)]),
  );
  if (!options.write) return void process.stdout.write(withHooks("", wanted));

  const path = options.write === true ? userSettings() : options.write;
  writeHooks(path, wanted);
  console.log(terminalText(`Added the hooks to ${path}. Claude Code sessions started from now on are recorded.`));
}
