import { broken, type Check, met, unfinished, unobserved } from "./check.ts";
import { formatNumber } from "./values.ts";

const usd = (amount: number): string => `$${Number(amount.toPrecision(4))}`;

function parseDollars(text: string): number {
  const dollars = /^\$?\d{0,9}\.?\d{1,9}$/.test(text.trim()) ? Number(text.replace("$", "")) : 0;
  if (dollars > 0) return dollars;
  throw new Error("Expected US dollars, above 0, such as 5 or 0.50.");
}

export const maxCost: Check<"maxCostUsd", number, object, "maxCost"> = {
  name: "maxCostUsd",
  schema: (z) => z.number().positive(),
  flag: {
    option: "maxCost",
    argument: "dollars",
    help: "check that a run costs no more than this",
    parse: parseDollars,
    format: formatNumber,
  },
  title: "Cost limit",
  breach: "over the cost limit",
  describe: (limit) => `at most $${limit}`,

  judge(limit, _, run) {
    const { costUsd, assumed } = run;
    if (costUsd !== null && costUsd > limit) return broken(`It cost ${usd(costUsd)}, over the limit of ${usd(limit)}`);
    // An assumed rate can break the check, so that a budget always stops, but cannot meet it.
    if (assumed && assumed.costUsd > limit) {
      return broken(`It cost up to ${usd(assumed.costUsd)}, over the limit of ${usd(limit)}. ${assumed.explanation}`);
    }
    if (assumed) return unobserved(assumed.explanation);
    if (costUsd === null) return unobserved("The run's cost is not known");
    return unfinished(run) ?? met(`It cost ${usd(costUsd)}, within ${usd(limit)}`, run.end?.seq);
  },
};
