import { agentNamedIn } from "../../system/agents.ts";

/** Programs that run a command where its session file is out of reach. */
const REMOTE_LAUNCHER = /(?:^|[\\/])(?:docker(?:-compose)?|podman|nerdctl|kubectl|ssh)(?:\.exe)?$/;

/** Why a budget may not stop this command. Undefined if its tokens will be seen after each request to the model. */
export function budgetWarning(words: readonly string[]): string | undefined {
  const agent = agentNamedIn(words);
  if (!agent) {
    return `--max-cost may not stop this command: ${words[0]} is no agent that runfeed knows. Tokens count only if it starts one on this machine, or prints an agent's JSON stream.`;
  }
  const { program, noSessionFlag, streamsTokens } = agent.process;
  const at = words.findIndex((word) => program.test(word));
  const args = words.slice(at + 1);
  if (streamsTokens?.(args)) return undefined;
  const flag = noSessionFlag?.(args);
  const launcher = words.slice(0, at).find((word) => REMOTE_LAUNCHER.test(word));
  if (!flag && !launcher) return undefined;
  const why = flag ? `with ${flag} it saves none` : `under ${launcher} that file may be out of reach`;
  return `--max-cost may not stop this run before it ends: ${agent.title} records its tokens as it goes in its session file, and ${why}.`;
}
