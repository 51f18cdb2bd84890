import { duration } from "../contract/words.ts";
import { broken, type Check, met, unfinished, unobserved } from "./check.ts";
import { formatNumber, parseSeconds } from "./values.ts";

export const maxSeconds: Check<"maxSeconds", number, object, "maxTime"> = {
  name: "maxSeconds",
  schema: (z) => z.number().positive(),
  flag: {
    option: "maxTime",
    argument: "time",
    help: "check that it takes no longer than this, such as 30m",
    parse: parseSeconds,
    format: formatNumber,
  },
  title: "Time limit",
  breach: "over the time limit",
  describe: (seconds) => `at most ${duration(seconds * 1000)}`,

  judge(seconds, _, run) {
    const { durationMs, startSeq, end } = run;
    const limit = duration(seconds * 1000);
    if (durationMs === null) return unobserved("The run was not seen to start");
    if (durationMs > seconds * 1000) return broken(`It was open for longer than ${limit}`, startSeq);
    return unfinished(run) ?? met(`It took ${duration(durationMs)}, within ${limit}`, startSeq, end?.seq);
  },
};
