import { resolve } from "node:path";
import type { Agent, HookedAgent } from "../../lib/agents/agent.ts";
import { AGENTS } from "../../lib/agents/registry.ts";
import type { HookEvent } from "../../lib/capture/hooks/input.ts";
import type { AgentPlugin } from "../../lib/capture/hooks/prompts.ts";
import type { Json } from "../../lib/capture/json.ts";
import { instancePath } from "../../lib/client/paths.ts";
import { findConnection, namedUrl } from "../connection.ts";
import { questionsFolder } from "../routes/hooks/notes.ts";
import { canStop, type RecordOptions } from "../session/options.ts";
import { versionOf } from "../system/child.ts";
import type { Change } from "./change.ts";
import { mayHaveHooks, removeHooks } from "./hook-settings.ts";
import { installedFiles, isOwnFile, OWN_FILE_MARK, uninstallFile, withFile } from "./installed-files.ts";
import { selfCommand } from "./self.ts";
import { withShortcut } from "./shortcut.ts";

const HOOK_TIMEOUT_SECONDS = 10;
/** A prompt can be answered from afar for as long as its hook runs. */
const ANSWER_TIMEOUT_SECONDS = 7 * 86_400;

export interface HookPlan extends RecordOptions {
  /** The options again, as the words of a hook's command line. */
  flags: string[];
  http?: boolean;
  /** How a hook starts runfeed, if not by the full path of this copy. */
  command?: string;
}

const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

function commandEntry({ hooks }: HookedAgent, { role }: HookEvent, plan: HookPlan): Json {
  const self = selfCommand().map(shellWord).join(" ");
  const plain = `${plan.command ?? self} ${["hooks", hooks.name, ...plan.flags].map(shellWord).join(" ")}`;
  const waits = role === "question" && plan.allowControl && hooks.answers;
  // Settings that name their own command are shared, perhaps with a system that has no such shell.
  const isPlain = plan.command || process.platform === "win32" || hooks.onlyQuestions || waits || role === "prompt";
  return hooks.entry(
    isPlain ? plain : withShortcut(role, plain),
    waits ? ANSWER_TIMEOUT_SECONDS : HOOK_TIMEOUT_SECONDS,
  );
}

function httpEntry({ name, title, hooks }: HookedAgent, { instance = name }: HookPlan): Json {
  if (!hooks.httpEntry) throw new Error(`${title} has no HTTP hooks. Leave --http out.`);
  const service = namedUrl() ?? findConnection().url;
  return hooks.httpEntry(`${service}${instancePath(instance)}/hooks/${hooks.name}`, HOOK_TIMEOUT_SECONDS);
}

/** The settings entry for each hook event, and the events that the installed version of the agent lacks. */
export async function planHooks(
  agent: HookedAgent,
  plan: HookPlan,
): Promise<{ entries: Record<string, Json>; unknown: string[]; version?: string }> {
  const version = agent.hooks.onlyQuestions ? undefined : ((await versionOf(agent.name)) ?? undefined);
  // The session's file is followed only by a process that can tell whether the agent is still there.
  const calls = plan.http === true || process.platform === "win32";
  const { wanted, unknown = [] } = agent.hooks.events({ version, calls, stop: canStop(plan) });
  const entries = wanted.map((event) => [
    event.name,
    plan.http ? httpEntry(agent, plan) : commandEntry(agent, event, plan),
  ]);
  return { entries: Object.fromEntries(entries), unknown, version };
}

export const pluginText = ({ name }: Agent, plugin: AgentPlugin, allowControl = false): string =>
  `// ${OWN_FILE_MARK}\n${plugin.source({ folder: resolve(questionsFolder(name)), allowControl })}`;

/** Takes runfeed out of one of an agent's files. Undefined if it is not in it. */
export function removalFrom(path: string): Change | undefined {
  if (isOwnFile(path)) {
    return {
      description: `Delete runfeed's plugin, ${path}`,
      apply: () => withFile(path, () => uninstallFile(path, null)),
    };
  }
  const installed = installedFiles()[path];
  if ((installed && !installed.undo) || !mayHaveHooks(path)) return undefined;
  return { description: `Take runfeed's hooks out of ${path}`, apply: () => removeHooks(path) };
}

/** The user's own file of each agent, and every other that runfeed wrote in. Hooks that came with a clone stay. */
export function hookRemovals(agents: readonly Agent[] = AGENTS): Change[] {
  const { env } = process;
  const usual = agents.flatMap(({ hooks, plugin }) => [hooks?.settingsFiles(env, process.cwd())[0], plugin?.path(env)]);
  const written = Object.entries(installedFiles()).filter(([, file]) => agents.some(({ name }) => name === file.agent));
  const paths = [...usual.flatMap((path) => (path ? resolve(path) : [])), ...written.map(([path]) => path)];
  return [...new Set(paths)].flatMap((path) => removalFrom(path) ?? []);
}
