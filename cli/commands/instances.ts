import { type Command, Option } from "commander";
import { type Client, createClient } from "../../lib/client/client.ts";
import { ApiError } from "../../lib/client/errors.ts";
import type { Checks } from "../../lib/contract/checks.ts";
import type { InstanceEntry } from "../../lib/contract/feed.ts";
import { MAX_PAGE_ROWS } from "../../lib/contract/limits.ts";
import { duration } from "../../lib/contract/words.ts";
import { describeChecks } from "../../lib/view/checks.ts";
import { findConnection } from "../../recorder/connection.ts";
import { type CheckOptions, checksFrom, secondsOption, withCheckOptions } from "../check-options.ts";
import { idOption } from "../options.ts";
import { jsonLine, openOutput } from "../read/output.ts";
import { tableOf } from "../read/table.ts";
import { terminalText } from "../terminal-text.ts";

interface SetOptions extends CheckOptions {
  clearChecks?: boolean;
  /** False with `--no-expect-run-every`. */
  expectRunEvery?: number | false;
  json?: boolean;
}

export function register(program: Command): void {
  const instances = program.command("instances").description("list instances, and set what their runs must meet");
  instances
    .command("list", { isDefault: true })
    .description("list instances, newest first")
    .option("--json", "print each as a line of JSON")
    .action(list);
  withCheckOptions(instances.command("set"))
    .description("set an instance's default checks, or how often it should run; the rest stays as it is")
    .argument("<id>", "the instance, which need not exist yet", idOption)
    .option("--clear-checks", "first remove the checks that it has")
    .addOption(
      new Option("--expect-run-every <time>", "notify when no run has started for this long, such as 25h").argParser(
        secondsOption,
      ),
    )
    .option("--no-expect-run-every", "stop expecting runs")
    .option("--json", "print the instance as JSON")
    .action(set);
}

async function list({ json }: { json?: boolean }): Promise<void> {
  const client = createClient(findConnection());
  const all: InstanceEntry[] = [];
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = await client.instances({ limit: MAX_PAGE_ROWS, cursor });
    all.push(...page.instances);
    cursor = page.nextCursor;
  }
  if (!all.length) return console.error("There are no instances yet. One begins with its first run.");
  await show(all, json);
}

async function set(instanceId: string, options: SetOptions): Promise<void> {
  const { clearChecks, expectRunEvery } = options;
  const stated = checksFrom(options);
  if (!stated && !clearChecks && expectRunEvery === undefined) {
    throw new Error("Nothing to set. Give a check, --clear-checks or --expect-run-every.");
  }
  const client = createClient(findConnection());
  const kept = stated && !clearChecks ? await checksOn(client, instanceId) : undefined;
  const checks = stated ? { ...kept, ...stated } : clearChecks ? null : undefined;
  const expectRunEverySeconds = expectRunEvery === false ? null : expectRunEvery;
  await show([await client.instance.set(instanceId, { checks, expectRunEverySeconds })], options.json);
}

async function checksOn(client: Client, instanceId: string): Promise<Checks | undefined> {
  try {
    return (await client.instance.get(instanceId)).checks;
  } catch (error) {
    if (error instanceof ApiError && error.code === "instance_not_found") return undefined;
    throw error;
  }
}

function show(instances: InstanceEntry[], json: boolean | undefined): Promise<void> {
  const rows = instances.map(({ instanceId, expectRunEverySeconds: every, checks }) => [
    instanceId,
    every ? duration(every * 1000) : "-",
    terminalText(describeChecks(checks)),
  ]);
  return openOutput()(json ? instances.map(jsonLine) : tableOf(["INSTANCE", "A RUN EVERY", "CHECKS"], rows));
}
