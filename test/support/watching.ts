import { onTestFinished } from "vitest";
import { useImporters } from "./importing.ts";
import { AGENTS_OWN } from "./pretend-agents.ts";
import { shareAll } from "./sharing.ts";
import type { Stack } from "./stack.ts";
import { until } from "./wait.ts";

/** Records dated from now on, a millisecond apart, as those of a turn that is going on. */
export const datedNow = (records, from = Date.now()) =>
  records.map((record, index) => ({ ...record, timestamp: new Date(from + index).toISOString() }));

/** Makes users whose home folder is empty, and who can start `runfeed watch` on it. */
export function useWatchers(stack: Stack) {
  const newUser = useImporters(stack);
  return () => {
    const user = newUser();
    const { instanceId } = user.session;
    const env = { HOME: user.home, ...Object.fromEntries(AGENTS_OWN.map((name) => [name, ""])) };
    return {
      ...user,
      instanceId,
      session: (id) => stack.api.session(instanceId, id),
      rows: (id, ...types) =>
        stack.api
          .session(instanceId, id)
          .rows(...types)
          .catch(() => []),
      async watch(args = [], more = {}) {
        if (more.RUNFEED_URL) shareAll(user.home, more.RUNFEED_URL);
        const cli = user.start(["watch", "--instance", instanceId, ...args], { env: { ...env, ...more } });
        onTestFinished(() => cli.child.kill("SIGKILL"));
        await until(() => cli.output.stdout.includes("Read the history") || cli.child.exitCode !== null);
        return cli;
      },
    };
  };
}
