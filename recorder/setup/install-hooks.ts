import { resolve } from "node:path";
import type { HookedAgent } from "../../lib/agents/agent.ts";
import type { HookEvent } from "../../lib/capture/hooks/input.ts";
import type { Json } from "../../lib/capture/json.ts";
import { instancePath } from "../../lib/client/paths.ts";
import { findConnection } from "../connection.ts";
import { canStop, type RecordOptions } from "../session/options.ts";
import { versionOf } from "../system/child.ts";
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
  const self = [process.execPath, ...process.execArgv, resolve(process.argv[1] ?? "")].map(shellWord).join(" ");
  const plain = `${plan.command ?? self} ${["hooks", hooks.name, ...plan.flags].map(shellWord).join(" ")}`;
  const waits = role === "question" && plan.allowControl && hooks.answers;
  // Settings that name their own command are shared, perhaps with a system that has no such shell.
  const isPlain = plan.command || process.platform === "win32" || waits || role === "prompt";
  return hooks.entry(
    isPlain ? plain : withShortcut(role, plain),
    waits ? ANSWER_TIMEOUT_SECONDS : HOOK_TIMEOUT_SECONDS,
  );
}

function httpEntry({ name, title, hooks }: HookedAgent, { instance = name }: HookPlan): Json {
  if (!hooks.httpEntry) throw new Error(`${title} has no HTTP hooks. Leave --http out.`);
  const service = process.env.RUNFEED_URL?.trim().replace(/\/+$/, "") || findConnection().url;
  return hooks.httpEntry(`${service}${instancePath(instance)}/hooks/${hooks.name}`, HOOK_TIMEOUT_SECONDS);
}

/** The settings entry for each hook event, and the events that the installed version of the agent lacks. */
export async function planHooks(
  agent: HookedAgent,
  plan: HookPlan,
): Promise<{ entries: Record<string, Json>; unknown: string[]; version?: string }> {
  const version = (await versionOf(agent.name)) ?? undefined;
  // The session's file is followed only by a process that can tell whether the agent is still there.
  const calls = plan.http === true || process.platform === "win32";
  const { wanted, unknown = [] } = agent.hooks.events({ version, calls, stop: canStop(plan) });
  const entries = wanted.map((event) => [
    event.name,
    plan.http ? httpEntry(agent, plan) : commandEntry(agent, event, plan),
  ]);
  return { entries: Object.fromEntries(entries), unknown, version };
}
