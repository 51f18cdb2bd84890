import { Argument, Command } from "commander";
import { keepPricesFresh } from "../../recorder/setup/daily-prices.ts";
import { JOB_NAMES, type JobName } from "../../recorder/setup/installation.ts";
import { becomeJob } from "../../recorder/setup/job-process.ts";

const JOBS = { serve: () => import("./serve.ts"), watch: () => import("./watch.ts") };

/** Unit files that earlier releases wrote run this command line, so it must not change. */
export function register(program: Command): void {
  program
    .command("background", { hidden: true })
    .description("run `serve` or `watch` as `runfeed setup` installed it")
    .addArgument(new Argument("<job>").choices(JOB_NAMES))
    .argument("[options...]")
    .passThroughOptions()
    .action(background);
}

async function background(name: JobName, options: string[]): Promise<void> {
  becomeJob(name);
  if (name === "watch") keepPricesFresh();
  const program = new Command("runfeed");
  (await JOBS[name]()).register(program);
  await program.parseAsync([name, ...options], { from: "user" });
}
