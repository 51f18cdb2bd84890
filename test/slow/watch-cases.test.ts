import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, it } from "vitest";
import { casePath, countsIn, newCheckedInstance, SESSION_FILE_CASES, writesOf } from "../support/cases.ts";
import { useImporters } from "../support/importing.ts";
import { append } from "../support/sessions.ts";
import { useStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";

const stack = useStack();
const newUser = useImporters(stack);

/** Lets `watch` read most files after each line. The counts must be right wherever its reads fall. */
const PACE_MS = 400;

let instanceId: string;
let watch: ReturnType<ReturnType<typeof newUser>["start"]>;

beforeAll(async () => {
  const { home, start } = newUser();
  const folder = join(home, "sessions");
  append(join(folder, ".keep"), "");
  instanceId = await newCheckedInstance(stack);
  watch = start(["watch", folder, "--instance", instanceId, "--since", "2025-01-01"], { env: { HOME: home } });
  await until(() => watch.output.stdout.includes("Watching"));
  await Promise.all(
    SESSION_FILE_CASES.map(async ([name]) => {
      for (const { path, content } of writesOf(name)) {
        append(join(folder, path), content);
        await sleep(PACE_MS);
      }
    }),
  );
});
afterAll(() => void watch?.child.kill("SIGKILL"));

it.each(SESSION_FILE_CASES)("counts %s rightly as it grows under watch", async (name, expected) => {
  const { stdout } = await newUser().run(["import", casePath(name), "--instance", "for-the-id", "--json"]);
  const { sessionId } = JSON.parse(stdout).sessions[0];
  // Gemini CLI marks no turn's end, so its last one is inferred once the file is still.
  await expect
    .poll(() => countsIn(stack, instanceId, sessionId), { timeout: 60_000, interval: 500 })
    .toMatchObject(expected);
});

it("makes no session but those, and finds nothing that it cannot read", async () => {
  expect([(await countsIn(stack, instanceId)).sessions, watch.output.stderr]).toEqual([SESSION_FILE_CASES.length, ""]);
});
