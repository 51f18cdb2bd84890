import { text as readText } from "node:stream/consumers";
import { type Command, Option } from "commander";
import type { HookedAgent } from "../../lib/agents/agent.ts";
import { HOOKED_AGENTS } from "../../lib/agents/registry.ts";
import { receiveHook } from "../../recorder/routes/hooks/receive.ts";
import { instanceOption } from "../options.ts";
import { type RecordFlags, recordArguments, recordOptions, warn, withRecordFlags } from "../record/options.ts";
import { terminalText } from "../terminal-text.ts";

interface InstallFlags extends RecordFlags {
  agent: string;
  write?: string | true;
  http?: boolean;
  command?: string;
}

const withFlags = (command: Command): Command => withRecordFlags(command.addOption(instanceOption("the agent's name")));

const hookedAgent = (name: string): HookedAgent => HOOKED_AGENTS.find((agent) => agent.name === name) as HookedAgent;

/** The agent waits for each hook, so what a hook does not need is loaded on demand. */
export function register(program: Command): void {
  const hooks = withFlags(program.command("hooks"));
  const needCommand = hooks.options.map((option) => option.attributeName()).filter((name) => name !== "instance");
  const agentOption = new Option("--agent <name>", "whose hooks").choices(HOOKED_AGENTS.map(({ name }) => name));
  const httpOption = new Option("--http", "post straight to the service, for a machine without runfeed");
  hooks
    .summary("record an agent's sessions through its hooks")
    .description("Print the agent's settings that record every session. They hold no key.")
    .addOption(agentOption.default("claude"))
    .option("--write [file]", "merge them into a settings file (default: the user's, such as ~/.claude/settings.json)")
    .option("--command <command>", "how the hook starts runfeed (default: the full path of this copy)")
    .addOption(httpOption.conflicts(["command", ...needCommand]))
    .action(install);

  for (const agent of HOOKED_AGENTS) {
    withFlags(hooks.command(agent.hooks.name))
      .description(`${agent.title}'s hook itself: takes one payload on standard input`)
      .action((flags: RecordFlags) => receive(agent, flags));
  }

  hooks.command("follow <agent> <following>", { hidden: true }).action(async (name: string, following: string) => {
    const { followHooks } = await import("../../recorder/routes/hooks/follower.ts");
    await followHooks(hookedAgent(name), JSON.parse(following));
  });
}

async function install(flags: InstallFlags): Promise<void> {
  const { planHooks } = await import("../../recorder/setup/install-hooks.ts");
  const { withHooks, writeHooks } = await import("../../recorder/setup/hook-settings.ts");
  const agent = hookedAgent(flags.agent);
  const plan = { ...recordOptions(flags), flags: recordArguments(flags), http: flags.http, command: flags.command };
  const { entries, unknown, version } = await planHooks(agent, plan);
  if (unknown.length > 0) {
    const why = version ? `${agent.title} ${version} does not know them` : `\`${agent.name} --version\` did not answer`;
    console.error(`Hooks left out, because ${why}: ${unknown.join(", ")}. Run this again once it is up to date.`);
  }
  if (!flags.write) return void process.stdout.write(withHooks("", entries));
  const path = flags.write === true ? agent.hooks.settingsFiles(process.env, process.cwd())[0] : flags.write;
  writeHooks(path, entries);
  console.log(terminalText(`Added the hooks to ${path}. ${agent.title} sessions started from now on are recorded.`));
}

/** An agent reads a hook's output as context and its exit code as a decision, so a fault gives neither. */
async function receive(agent: HookedAgent, flags: RecordFlags): Promise<void> {
  try {
    const reply = await receiveHook(agent, await readText(process.stdin), recordOptions(flags));
    if (reply) console.log(JSON.stringify(reply));
  } catch (error) {
    warn((error as Error).message);
  }
}
