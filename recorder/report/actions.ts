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
