import { text as readText } from "node:stream/consumers";
import { type Command, Option } from "commander";
import type { HookedAgent } from "../../lib/agents/agent.ts";
import { AGENTS, HOOKED_AGENTS } from "../../lib/agents/registry.ts";
import { receiveHook } from "../../recorder/routes/hooks/receive.ts";
import { instanceOption } from "../options.ts";
import type { InstallFlags } from "../record/hook-install.ts";
import { type RecordFlags, recordOptions, warn, withRecordFlags } from "../record/options.ts";

const withFlags = (command: Command): Command => withRecordFlags(command.addOption(instanceOption("the agent's name")));

const hookedAgent = (name: string): HookedAgent => HOOKED_AGENTS.find((agent) => agent.name === name) as HookedAgent;

/** The agent waits for each hook, so what a hook does not need is loaded on demand. */
export function register(program: Command): void {
  const hooks = withFlags(program.command("hooks"));
  const needCommand = hooks.options.map((option) => option.attributeName()).filter((name) => name !== "instance");
  const names = AGENTS.filter((agent) => agent.hooks || agent.plugin).map(({ name }) => name);
  const removeOption = new Option("--remove [file]", "take them out of a file (default: every file that has them)");
  const agentOption = new Option(
    "--agent <name>",
    "whose hooks or plugin (default: claude, or with --remove all)",
  ).choices(names);
  const httpOption = new Option("--http", "post straight to the service, for a machine without runfeed");
  hooks
    .summary("record an agent's sessions through its hooks")
    .description("Print the agent's settings that record every session. They hold no key.")
    .addOption(agentOption)
    .option("--write [file]", "merge them into a settings file (default: the user's, such as ~/.claude/settings.json)")
    .addOption(removeOption.conflicts(["write", "http", "command", ...needCommand]))
    .option("--command <command>", "how the hook starts runfeed (default: the full path of this copy)")
    .addOption(httpOption.conflicts(["command", ...needCommand]))
    .action(async (flags: InstallFlags) => {
      const { install, remove } = await import("../record/hook-install.ts");
      await (flags.remove === undefined ? install(flags) : remove(flags));
    });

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

/** An agent reads a hook's output as context and its exit code as a decision, so a fault gives neither. */
async function receive(agent: HookedAgent, flags: RecordFlags): Promise<void> {
  try {
    const reply = await receiveHook(agent, await readText(process.stdin), await recordOptions(flags), warn);
    if (reply) console.log(JSON.stringify(reply));
  } catch (error) {
    warn((error as Error).message);
  }
}
