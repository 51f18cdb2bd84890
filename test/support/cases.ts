import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { ofType } from "./agents.ts";
import { currentReceipts } from "./events.ts";
import type { Stack } from "./stack.ts";

export const casePath = (name: string) => fileURLToPath(new URL(`../lib/agents/cases/${name}`, import.meta.url));

/** Model-labelled. Each input has the shape of a real file or of a public bug report. */
export const COUNTED_CASES = Object.entries(JSON.parse(readFileSync(casePath("expected.json"), "utf8"))).map(
  ([name, { costUsd, ...counts }]) => [name, costUsd ? { ...counts, costUsd: expect.closeTo(costUsd, 8) } : counts],
);

/** A new instance in which a loop breaks a check. */
export async function newCheckedInstance(stack: Stack) {
  const instanceId = `i-${randomUUID()}`;
  await stack.api.ok("PUT", `/v1/instances/${instanceId}`, { checks: { noLoop: true } });
  return instanceId;
}

/** What an instance or one of its sessions holds, in the terms of `expected.json`. */
export async function countsIn(stack: Stack, instanceId: string, sessionId?: string) {
  const filter = `instance_id=${instanceId}${sessionId ? `&label.agentSession=${sessionId}` : ""}`;
  await stack.settle();
  const { runs } = await stack.api.ok("GET", `/v1/runs?${filter}`);
  const { total } = await stack.api.ok("GET", `/v1/stats?${filter}`);
  const sessions = [...new Set(runs.map(({ sessionId }) => sessionId))];
  const rows = (await Promise.all(sessions.map((id) => stack.api.session(instanceId, id).rows()))).flat();
  return {
    runs: runs.toReversed().map(({ status }) => status),
    sessions: sessions.length,
    calls: currentReceipts(rows).length,
    prompts: ofType(rows, "command").length,
    brokenChecks: runs.flatMap(({ checks }) => checks.filter(({ result }) => result === "broken")),
    tokens: total.tokens,
    costUsd: total.costUsd,
  };
}

/** A case's files as the writes that made them, by path. JSON Lines come a line at a time, a subagent's by their time. */
export function writesOf(name: string) {
  const root = dirname(casePath(name));
  const below = statSync(casePath(name)).isDirectory() ? readdirSync(casePath(name), { recursive: true }) : [""];
  const paths = below.map((each) => join(name, each)).filter((path) => statSync(join(root, path)).isFile());
  const writes = paths.sort().flatMap((path) => {
    const bytes = readFileSync(join(root, path));
    return path.endsWith(".jsonl")
      ? String(bytes)
          .match(/.*\n/g)
          .map((content) => ({ path, content }))
      : [{ path, content: bytes }];
  });
  if (paths.length === 1) return writes;
  // What a subagent copied from its parent is written when the subagent starts.
  const timeOf = ({ path, content }) => {
    const { timestamp = "" } = JSON.parse(content);
    return path.includes("aside") && path.includes("subagents") ? "9" : timestamp;
  };
  return writes.sort((a, b) => timeOf(a).localeCompare(timeOf(b)));
}

/** Exports are only ever imported. */
export const SESSION_FILE_CASES = COUNTED_CASES.filter(([name]) => !name.endsWith(".json"));
