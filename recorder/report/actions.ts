import { appendFileSync } from "node:fs";
import type { Labels } from "../../lib/contract/terms.ts";

type Environment = Record<string, string | undefined>;

/** The labels of a run in a GitHub Actions job. There are none elsewhere. */
export function actionsLabels(env: Environment = process.env): Labels {
  if (env.GITHUB_ACTIONS !== "true") return {};
  const { GITHUB_SERVER_URL: server = "https://github.com", GITHUB_REPOSITORY: repo, GITHUB_RUN_ID: id } = env;
  const labels = {
    job: env.GITHUB_JOB,
    actor: env.GITHUB_ACTOR,
    workflowRun: repo && id && `${server}/${repo}/actions/runs/${id}`,
  };
  return Object.fromEntries(Object.entries(labels).flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

export const jobSummaryPath = (env: Environment = process.env): string | undefined =>
  env.GITHUB_STEP_SUMMARY || undefined;

/** The blank line ends any paragraph or list that the step has already written. */
export const addToJobSummary = (path: string, markdown: string): void => appendFileSync(path, `\n\n${markdown}`);
