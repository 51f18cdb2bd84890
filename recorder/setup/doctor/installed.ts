import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { Installation, JobName } from "../installation.ts";
import { isJobRunning, logPath } from "../job-process.ts";

export interface SetupFacts extends Pick<Installation, "manager" | "flags"> {
  jobs: { name: JobName; isRunning: boolean; log: string }[];
  /** Node or runfeed, if it is no longer where the jobs start it from. A running job would not start again. */
  missing?: string;
}

export const examineSetup = ({ manager, flags, jobs }: Installation): SetupFacts => ({
  ...{ manager, flags },
  jobs: jobs.map(({ name }) => ({ name, isRunning: isJobRunning(name), log: logPath(name) })),
  missing: jobs.flatMap(({ command }) => command).find((word) => isAbsolute(word) && !existsSync(word)),
});
