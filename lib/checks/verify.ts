import { MAX_COMMAND_CHARS } from "../contract/check-limits.ts";
import { type Check, unobserved } from "./check.ts";
import { textSchema } from "./values.ts";

/** The wrapper runs the command and decides the result. It has no shared flag, since only `runfeed run` can state it. */
export const verify: Check<"verify", string, object, never> = {
  name: "verify",
  schema: (z) => textSchema(z, MAX_COMMAND_CHARS).describe("A command that the run's wrapper runs when it is done"),
  title: "Verify",
  breach: "verification failed",
  describe: (command) => `verified by "${command}"`,

  // Anyone with the key can end the run or state a gap in it, so neither changes what the wrapper found.
  judge(_, __, { verified, end }) {
    if (!end && verified?.result !== "broken") return unobserved("The run is still open");
    return verified ?? unobserved("It was not run");
  },
};
