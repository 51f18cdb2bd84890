import { ago, duration, plural } from "../../lib/contract/words.ts";
import { type Advice, type Facts, isHere, promptRouteOf, routesOf } from "../../recorder/setup/doctor/advice.ts";
import type { AgentFacts } from "../../recorder/setup/doctor/agents.ts";
import type { ServiceFacts } from "../../recorder/setup/doctor/service.ts";
import { paint } from "../read/output.ts";
import { tableOf } from "../read/table.ts";
import { terminalText } from "../terminal-text.ts";

const HEADINGS = ["AGENT", "VERSION", "SESSIONS", "CONNECTED BY", "PROMPTS", "LAST RUN STORED"];

function serviceLine({ url, fault, key }: ServiceFacts): string {
  if (fault) return url ? `${url} cannot be used` : "none";
  if (!key) return `${url} answers, and takes this machine's events`;
  const pin = key.instanceId ? `; only for instance ${key.instanceId}` : "";
  return `${url} answers, and takes this machine's events (key: ${key.scopes.join(", ")}${pin})`;
}

function spoolLine({ groups, isSending, fault }: Facts["spool"], now: number): string {
  if (fault) return "cannot be used";
  if (groups.length === 0) return "empty";
  const events = groups.reduce((sum, group) => sum + group.events, 0);
  const age = duration(now - Math.min(...groups.map(({ oldestAt }) => oldestAt)));
  return `${plural(events, "event")}, the oldest for ${age}${isSending ? ", being sent" : ""}`;
}

function sharingLine({ sharing }: Facts): string {
  if (!sharing?.service) return "nothing";
  const { isOwn, rules, sessions } = sharing;
  const places = (kind: string, before: string): string[] => {
    const names = rules
      .filter((rule) => rule.kind === kind)
      .map(({ folder, repos }) => folder ?? repos ?? "everything");
    return names.length > 0 ? [before + names.join(", ")] : [];
  };
  const shared = [
    ...(isOwn ? ["everything, with your own service"] : places("share", "")),
    ...places("metadata", "only metadata of "),
  ];
  const count = `${sessions.all + sessions.metadata} of ${plural(sessions.all + sessions.metadata + sessions.none, "session")}`;
  return shared.length > 0 ? `${[...shared, ...places("exclude", "never ")].join("; ")} (${count})` : "nothing";
}

function agentRow(agent: AgentFacts, facts: Facts, now: number): string[] {
  const { name, title, version, sessions, newestSessionAt } = agent;
  const stored = facts.service.newestRuns?.[name];
  return [
    title,
    version === undefined ? "not on PATH" : (version ?? "unknown"),
    newestSessionAt ? `${sessions}, last ${ago(newestSessionAt, now)}` : "none",
    routesOf(agent, facts).join(", ") || "nothing",
    agent.promptsNeed ? (promptRouteOf(agent, facts) ?? "not reported") : "asks none",
    stored === undefined ? "unknown" : stored ? ago(stored, now) : "none",
  ];
}

const adviceLine = ({ isFault, text }: Advice): string =>
  `${isFault ? paint("bad", "Fix:") : paint("active", "Next:")} ${terminalText(text)}`;

export function reportLines(facts: Facts, advice: Advice[], now: number): string[] {
  const rows = facts.agents.filter(isHere).map((agent) => agentRow(agent, facts, now));
  const absent = facts.agents.filter((agent) => !isHere(agent)).map(({ title }) => title);
  return [
    `Service    ${terminalText(serviceLine(facts.service))}`,
    `Spool      ${spoolLine(facts.spool, now)}`,
    `Watch      ${facts.watchPid ? `running (pid ${facts.watchPid})` : "not running"}`,
    `Setup      ${facts.setup ? `${facts.setup.jobs.map(({ name }) => name).join(" and ")} (${facts.setup.manager})` : "not run"}`,
    `Shared     ${terminalText(sharingLine(facts))}`,
    `Last sent  ${facts.lastSentAt ? ago(facts.lastSentAt, now) : "never"}`,
    ...(absent.length > 0 ? [`Not found  ${absent.join(", ")}`] : []),
    ...(rows.length > 0 ? ["", ...tableOf(HEADINGS, rows)] : []),
    "",
    ...(advice.length > 0 ? advice.map(adviceLine) : [paint("good", "Nothing to do.")]),
  ];
}
