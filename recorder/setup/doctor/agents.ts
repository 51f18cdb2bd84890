import { existsSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { parse as shellWords } from "shell-quote";
import type { Agent } from "../../../lib/agents/agent.ts";
import { findSessions } from "../../../lib/agents/find.ts";
import type { AgentPrompts } from "../../../lib/capture/hooks/prompts.ts";
import { serverProblem } from "../../routes/watch/agent-servers.ts";
import { versionOf } from "../../system/child.ts";
import { quietly } from "../../system/files.ts";
import { hooksIn } from "../hook-settings.ts";
import { isOwnFile } from "../installed-files.ts";

export interface AgentFacts {
  name: string;
  title: string;
  /** Absent if its program is not on the PATH, and null if that did not give a version. */
  version?: string | null;
  sessions: number;
  newestSessionAt?: string;
  unreadable: { path: string; reason: string }[];
  /** Each settings file with runfeed's hooks, and a file that they start which is no longer there. */
  hooks: { path: string; missing?: string; instance?: string }[];
  /** Its hooks only pass questions on, and record no session. */
  onlyQuestions?: boolean;
  /** What must be there for its prompts to be reported. Absent if it shows none. */
  promptsNeed?: AgentPrompts["seenBy"];
  hasPlugin?: boolean;
  /** Why `watch` could not use the server through which the agent shows its prompts. */
  serverProblem?: string;
  /** Whether it is set to send OpenTelemetry to the service. */
  exports: boolean;
}

/** A hook names Node and runfeed by their full paths, which an upgrade of either can take away. */
const missingFile = (command: string): string | undefined =>
  quietly(() => shellWords(command, (variable) => `$${variable}`))?.find(
    (word): word is string => typeof word === "string" && isAbsolute(word) && !word.includes("$") && !existsSync(word),
  );

const instanceIn = (hook: string): string | undefined => /(?: --instance |\/v1\/instances\/)([\w.:-]+)/.exec(hook)?.[1];

function exportsTo({ telemetry, sessions }: Agent, url: string): boolean {
  if (!telemetry) return false;
  const { env } = process;
  const { file, variable } = telemetry.setUp;
  const isService = (address = ""): boolean => `${address}/`.startsWith(`${url}/`);
  const isSwitchedOn = variable !== undefined && /^(1|true)$/i.test(env[variable] ?? "");
  if (isSwitchedOn && Object.keys(env).some((name) => /OTLP.*_ENDPOINT$/.test(name) && isService(env[name])))
    return true;
  return sessions.roots(env).some((root) => {
    const settings = quietly(() => readFileSync(join(dirname(root), file), "utf8")) ?? "";
    const inUse = settings.replace(/^\s*(?:#|\/\/).*/gm, "");
    return [...inUse.matchAll(/endpoint"?\s*[:=]\s*["']([^"']*)/gi)].some(([, address]) => isService(address));
  });
}

export async function examineAgent(agent: Agent, serviceUrl: string | undefined): Promise<AgentFacts> {
  const { name, title } = agent;
  const unreadable: AgentFacts["unreadable"] = [];
  const sessions = findSessions(agent, process.env, 0, (path, { message }) =>
    unreadable.push({ path, reason: message }),
  );
  return {
    ...{ name, title, unreadable, version: await versionOf(name) },
    sessions: sessions.length,
    newestSessionAt: sessions[0] && new Date(sessions[0].modifiedAt).toISOString(),
    hooks: [...new Set(agent.hooks?.settingsFiles(process.env, process.cwd()))]
      .map((path) => ({ path, commands: hooksIn(path) }))
      .filter(({ commands }) => commands.length > 0)
      .map(({ path, commands }) => ({
        path,
        missing: commands.map(missingFile).find(Boolean),
        instance: commands.map(instanceIn).find(Boolean),
      })),
    onlyQuestions: agent.hooks?.onlyQuestions,
    serverProblem: serverProblem(name),
    promptsNeed: agent.prompts?.seenBy,
    hasPlugin: agent.plugin && isOwnFile(agent.plugin.path(process.env)),
    exports: serviceUrl !== undefined && exportsTo(agent, serviceUrl),
  };
}
