import { resolve } from "node:path";
import type { Agent, HookedAgent } from "../../lib/agents/agent.ts";
import { AGENTS, agentNamed } from "../../lib/agents/registry.ts";
import type { AgentPlugin } from "../../lib/capture/hooks/prompts.ts";
import { withHooks, writeHooks } from "../../recorder/setup/hook-settings.ts";
import { hookRemovals, planHooks, pluginText, removalFrom } from "../../recorder/setup/install-hooks.ts";
import { installFile, needsWriting } from "../../recorder/setup/installed-files.ts";
import { shareProject } from "../../recorder/setup/share-project.ts";
import { nothingShared } from "../../recorder/sharing/rules.ts";
import { applyEach, say } from "./changes.ts";
import { type RecordFlags, recordArguments, recordOptions } from "./options.ts";

export interface InstallFlags extends RecordFlags {
  agent?: string;
  write?: string | true;
  remove?: string | true;
  http?: boolean;
  command?: string;
}

const whileWatching = ({ title }: Agent): string => `${title}'s prompts are reported while \`runfeed watch\` runs.`;

function installPlugin(agent: Agent, plugin: AgentPlugin, { write, allowControl }: InstallFlags): void {
  const text = pluginText(agent, plugin, allowControl);
  if (!write) return void process.stdout.write(text);
  const path = resolve(write === true ? plugin.path(process.env) : write);
  if (needsWriting(path, text)) installFile(path, text, { agent: agent.name });
  say(`Wrote the plugin to ${path}. ${whileWatching(agent)}`);
}

async function installHooks(agent: HookedAgent, flags: InstallFlags): Promise<void> {
  const plan = {
    ...(await recordOptions(flags)),
    flags: recordArguments(flags),
    http: flags.http,
    command: flags.command,
  };
  const { entries, unknown, version } = await planHooks(agent, plan);
  if (unknown.length > 0) {
    const why = version ? `${agent.title} ${version} does not know them` : `\`${agent.name} --version\` did not answer`;
    console.error(`Hooks left out, because ${why}: ${unknown.join(", ")}. Run this again once it is up to date.`);
  }
  if (!flags.write) return void process.stdout.write(withHooks("", entries));
  const path = resolve(flags.write === true ? agent.hooks.settingsFiles(process.env, process.cwd())[0] : flags.write);
  writeHooks(path, entries, { agent: agent.name });
  if (agent.hooks.onlyQuestions) return say(`Added the hooks to ${path}. ${whileWatching(agent)}`);
  say(`Added the hooks to ${path}. ${agent.title} sessions started from now on are recorded.`);
  // HTTP hooks do not pass through the recorder, so no rule applies to them.
  const sharing = flags.http ? undefined : (shareProject(agent.hooks, path) ?? nothingShared());
  if (sharing) say(sharing);
}

export async function install(flags: InstallFlags): Promise<void> {
  const agent = agentNamed(flags.agent ?? "claude") as Agent;
  const { hooks, plugin, title } = agent;
  if (hooks && !hooks.onlyQuestions) return installHooks({ ...agent, hooks }, flags);
  // A budget that was accepted here would never be enforced.
  const [unused] = [
    ...recordArguments({
      ...flags,
      instance: undefined,
      allowControl: flags.allowControl && !agent.prompts?.answeredBy,
    }),
    ...(flags.http ? ["--http"] : []),
  ];
  if (unused) throw new Error(`This only reports ${title}'s prompts, so it cannot take ${unused.split("=")[0]}.`);
  if (hooks) await installHooks({ ...agent, hooks }, flags);
  else if (plugin) installPlugin(agent, plugin, flags);
}

export async function remove({ remove: file, agent }: InstallFlags): Promise<void> {
  const agents = AGENTS.filter(({ name }) => name === (agent ?? name));
  const changes = typeof file === "string" ? [removalFrom(resolve(file)) ?? []].flat() : hookRemovals(agents);
  if (changes.length === 0) return say("No hooks of runfeed's were found.");
  for (const { description } of changes) say(`${description}.`);
  if (await applyEach(changes)) say("Done. A session that is open can go on using them until it is restarted.");
}
