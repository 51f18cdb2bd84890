import { join } from "node:path";
import { SET_ASIDE_FOLDER } from "../../../lib/client/spool.ts";
import type { SpoolGroup, SpoolReport } from "../../../lib/client/spool-report.ts";
import { plural } from "../../../lib/contract/words.ts";
import type { AgentFacts } from "./agents.ts";
import type { ServiceFacts } from "./service.ts";

export interface Facts {
  service: ServiceFacts;
  spool: SpoolReport & { folder: string; fault?: string };
  /** Of a running `runfeed watch`. */
  watchPid?: number;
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
export const routesOf = ({ hooks, exports }: AgentFacts, { watchPid }: Facts): string[] => [
  ...(watchPid ? ["watch"] : []),
  ...(hooks.some(({ missing }) => !missing) ? ["hooks"] : []),
  ...(exports ? ["OpenTelemetry"] : []),
];

function serviceAdvice({ fault: why, key }: ServiceFacts): Advice[] {
  if (why) return [fault(why)];
  if (!key || key.scopes.some((scope) => scope === "ingest" || scope === "admin")) return [];
  return [fault("This key cannot record. Set RUNFEED_KEY to one with the ingest scope.")];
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

function agentAdvice(agent: AgentFacts, facts: Facts): Advice[] {
  const { title, hooks, unreadable, exports } = agent;
  const isTwice = exports && routesOf(agent, facts).length > 1;
  return [
    ...hooks
      .filter(({ missing }) => missing)
      .map(({ path, missing }) =>
        fault(
          `The hooks in ${path} start ${missing}, which is gone. Run \`runfeed hooks --write\` on that file again.`,
        ),
      ),
    ...unreadable.map(({ path, reason }) => fault(`${title}'s sessions in ${path} cannot be read: ${reason}`)),
    ...(isTwice ? [fault(`${title}'s runs are counted twice. Use OpenTelemetry or another route, not both.`)] : []),
  ];
}

function connectionAdvice(facts: Facts): Advice[] {
  const here = facts.agents.filter(isHere);
  if (here.length === 0) return [hint("No agent was found. `runfeed run -- COMMAND` records any program.")];
  const titles = here.filter((agent) => routesOf(agent, facts).length === 0).map(({ title }) => title);
  if (titles.length === 0) return [];
  return [hint(`To record ${new Intl.ListFormat("en").format(titles)}, leave \`runfeed watch\` running.`)];
}

/** Faults come first. */
export const adviceFor = (facts: Facts): Advice[] =>
  [
    ...serviceAdvice(facts.service),
    ...spoolAdvice(facts),
    ...facts.agents.flatMap((agent) => agentAdvice(agent, facts)),
    ...connectionAdvice(facts),
  ].sort((a, b) => Number(b.isFault) - Number(a.isFault));
