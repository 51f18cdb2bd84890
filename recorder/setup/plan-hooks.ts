import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Agent, HookedAgent } from "../../lib/agents/agent.ts";
import { AGENTS } from "../../lib/agents/registry.ts";
import type { AgentPlugin } from "../../lib/capture/hooks/prompts.ts";
import type { Plan } from "./change.ts";
import { hooksIn, lacksHooks, writeHooks } from "./hook-settings.ts";
import { planHooks, pluginText, removalFrom } from "./install-hooks.ts";
import { installedFiles, installFile, needsWriting } from "./installed-files.ts";
import { pathFolders } from "./self.ts";

export interface HookNeeds {
  hooks: boolean;
  allowControl: boolean;
  instance?: string;
}

/** The agent is not run to find out, since some create their folders on any start. */
const isOnMachine = ({ name, sessions }: Agent): boolean =>
  [...pathFolders().map((folder) => join(folder, name)), ...sessions.roots(process.env)].some(existsSync);

const purpose = ({ prompts }: Agent, { allowControl }: HookNeeds): string =>
  allowControl && prompts?.answeredBy ? "to report and answer its prompts" : "to report its prompts";

async function addHooks(plan: Plan, agent: HookedAgent, path: string, needs: HookNeeds): Promise<void> {
  const { name, title, hooks } = agent;
  const allowControl = needs.allowControl && agent.prompts?.answeredBy === "hooks";
  const present = hooksIn(path);
  // The user's own `hooks --write` may have put labels and checks in them.
  if (present.length > 0 && !hooks.onlyQuestions && !installedFiles()[path]?.bySetup) {
    if (allowControl && !present.every((command) => command.includes("--allow-control"))) {
      plan.notes.push(
        `Your hooks in ${path} are kept. To answer ${title}'s prompts, run \`runfeed hooks --agent ${name} --write\` again with your flags and --allow-control.`,
      );
    }
    return;
  }
  const flags = [
    ...(needs.instance ? ["--instance", needs.instance] : []),
    ...(allowControl ? ["--allow-control"] : []),
  ];
  const { entries } = await planHooks(agent, { allowControl, flags });
  if (!lacksHooks(path, entries)) return;
  plan.changes.push({
    description: `Add hooks for ${title} to ${path}, ${purpose(agent, needs)}`,
    apply: () => writeHooks(path, entries, { agent: name, bySetup: true }),
  });
}

function addPlugin(plan: Plan, agent: Agent, plugin: AgentPlugin, path: string, needs: HookNeeds): void {
  const text = pluginText(agent, plugin, needs.allowControl);
  if (!needsWriting(path, text)) return;
  plan.changes.push({
    description: `Write a plugin for ${agent.title} at ${path}, ${purpose(agent, needs)}`,
    apply: () => installFile(path, text, { agent: agent.name, bySetup: true }),
  });
}

/** Hooks and plugins only where `watch` is not enough. Those that an earlier setup needed, and this does not, go. */
export async function planAgents(needs: HookNeeds): Promise<Plan> {
  const plan: Plan = { changes: [], notes: [] };
  const wanted = new Set<string>();
  for (const agent of needs.hooks ? AGENTS.filter(isOnMachine) : []) {
    const { hooks, plugin, prompts } = agent;
    const routes = [prompts?.seenBy, needs.allowControl && prompts?.answeredBy];
    if (hooks && routes.includes("hooks")) {
      const path = resolve(hooks.settingsFiles(process.env, process.cwd())[0]);
      wanted.add(path);
      await addHooks(plan, { ...agent, hooks }, path, needs);
    }
    if (plugin && routes.includes("plugin")) {
      const path = resolve(plugin.path(process.env));
      wanted.add(path);
      addPlugin(plan, agent, plugin, path, needs);
    }
  }
  const spare = Object.entries(installedFiles()).filter(
    ([path, file]) => file.agent && file.bySetup && !wanted.has(path),
  );
  plan.changes.push(...spare.flatMap(([path]) => removalFrom(path) ?? []));
  return plan;
}
