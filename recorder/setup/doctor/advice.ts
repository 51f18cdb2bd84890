import { join } from "node:path";
import { SET_ASIDE_FOLDER } from "../../../lib/client/spool.ts";
import type { SpoolGroup, SpoolReport } from "../../../lib/client/spool-report.ts";
import { plural } from "../../../lib/contract/words.ts";
import type { Sharing } from "../../sharing/describe.ts";
import type { AgentFacts } from "./agents.ts";
import type { SetupFacts } from "./installed.ts";
import type { ServiceFacts } from "./service.ts";

export interface Facts {
  /** Absent if `runfeed setup` has not been run. */
  setup?: SetupFacts;
  service: ServiceFacts;
  spool: SpoolReport & { folder: string; fault?: string };
  /** Of a running `runfeed watch`. */
  watchPid?: number;
  /** When the service last took events from this machine. */
  lastSentAt?: string;
  /** Absent if the rules cannot be read. */
  sharing?: Sharing;
  /** Why the rules let nothing be sent, if that is so. */
  unshared?: Advice;
  agents: AgentFacts[];
}

/** Something to do next. A fault keeps runs from being recorded truly. */
export interface Advice {
  isFault: boolean;
  text: string;
}

const fault = (text: string): Advice => ({ isFault: true, text });
const hint = (text: string): Advice => ({ isFault: false, text });

export const isHere = ({ version, sessions, hooks, unreadable }: AgentFacts): boolean =>
  version !== undefined || sessions + hooks.length + unreadable.length > 0;

/** What records an agent without being put in front of its command. */
export const routesOf = ({ hooks, onlyQuestions, exports }: AgentFacts, { watchPid }: Facts): string[] => [
  ...(watchPid ? ["watch"] : []),
  ...(!onlyQuestions && hooks.some(({ missing }) => !missing) ? ["hooks"] : []),
  ...(exports ? ["OpenTelemetry"] : []),
];

/** How an agent's prompts are reported now, or undefined if they are not. */
export function promptRouteOf(agent: AgentFacts, facts: Facts): string | undefined {
  const { promptsNeed, hasPlugin, hooks, serverProblem } = agent;
  if (routesOf(agent, facts).includes("hooks") && promptsNeed) return "hooks";
  const isInstalled = { watch: !serverProblem, plugin: hasPlugin, hooks: hooks.some(({ missing }) => !missing) };
  return facts.watchPid && promptsNeed && isInstalled[promptsNeed] ? promptsNeed : undefined;
}

const setupCommand = (flags: string[] = []): string => `\`${["runfeed setup", ...flags].join(" ")}\``;

function setupAdvice(facts: Facts): Advice[] {
  const { jobs = [], missing, flags } = facts.setup ?? {};
  const again = `Run ${setupCommand(flags)} again.`;
  if (missing) return [fault(`runfeed is set up to start from ${missing}, which has moved or is gone. ${again}`)];
  return jobs
    .filter(({ isRunning }) => !isRunning)
    .map(({ name, log }) => fault(`\`runfeed ${name}\` is set up, but is not running. Its log is ${log}. ${again}`));
}

function groupAdvice({ why, events, error }: SpoolGroup, { service, spool }: Facts): Advice[] {
  const some = plural(events, "event");
  if (why === "other_key")
    return [hint(`Send the ${some} captured under another key: \`runfeed flush\` with that key, or add --all.`)];
  if (why === "rejected")
    return [fault(`The service turned away ${some}: ${error?.detail} Then run \`runfeed flush\`.`)];
  if (spool.isSending) return [];
  return [hint(`Send the ${some} in the spool${service.fault ? " once the service answers" : ""}: \`runfeed flush\`.`)];
}

function spoolAdvice(facts: Facts): Advice[] {
  const { groups, refusedFiles, folder, fault: why } = facts.spool;
  if (why) return [fault(`The spool cannot be used, so an outage can lose events: ${why}`)];
  const refused = `Read and delete the ${plural(refusedFiles, "file")} of refused events in ${join(folder, SET_ASIDE_FOLDER)}.`;
  return [...groups.flatMap((group) => groupAdvice(group, facts)), ...(refusedFiles > 0 ? [hint(refused)] : [])];
}

function agentAdvice(agent: AgentFacts): Advice[] {
  const { name, title, hooks, unreadable } = agent;
  return [
    ...hooks
      .filter(({ missing }) => missing)
      .map(({ path, missing }) =>
        fault(
          `The hooks in ${path} start ${missing}, which is gone. Run \`runfeed hooks --agent ${name} --write\` on that file again, with the flags that they have.`,
        ),
      ),
    ...unreadable.map(({ path, reason }) => fault(`${title}'s sessions in ${path} cannot be read: ${reason}`)),
    ...(agent.serverProblem ? [hint(agent.serverProblem)] : []),
  ];
}

function connectionAdvice(facts: Facts): Advice[] {
  const here = facts.agents.filter(isHere);
  if (here.length === 0) return [hint("No agent was found. `runfeed run -- COMMAND` records any program.")];
  const titlesOf = (agents: AgentFacts[]): string => new Intl.ListFormat("en").format(agents.map(({ title }) => title));
  const unrecorded = here.filter((agent) => routesOf(agent, facts).length === 0);
  const silent = here.filter(
    (agent) => agent.promptsNeed && !agent.serverProblem && !unrecorded.includes(agent) && !promptRouteOf(agent, facts),
  );
  const flags = facts.setup?.flags.filter((flag) => flag !== "--no-hooks");
  return [
    ...(unrecorded.length > 0 && !facts.setup
      ? [hint(`To record ${titlesOf(unrecorded)}, run \`runfeed setup\`.`)]
      : []),
    ...(silent.length > 0 ? [hint(`To be told of prompts from ${titlesOf(silent)}, run ${setupCommand(flags)}.`)] : []),
  ];
}

/** Faults come first. */
export const adviceFor = (facts: Facts): Advice[] =>
  [
    ...setupAdvice(facts),
    ...(facts.service.fault ? [fault(facts.service.fault)] : []),
    ...(facts.unshared ? [facts.unshared] : []),
    ...spoolAdvice(facts),
    ...facts.agents.flatMap(agentAdvice),
    ...connectionAdvice(facts),
  ].sort((a, b) => Number(b.isFault) - Number(a.isFault));
