import type { Notification } from "../../contract/notifications.ts";
import type { Ping } from "../../contract/subscriptions.ts";

/** The fields of a GitHub subscription that say where it may comment. */
export interface Permitted {
  repos: string[];
  apiUrl?: string;
  pullRequests?: boolean;
}

/** An issue or pull request. `repo` is spelled as in the subscription, so no text of a run's is put in a path. */
export interface Thread {
  repo: string;
  number: string;
}

const PULL_REQUEST = /^https?:\/\/([^/]+)\/([^/]+\/[^/]+)\/pull\/([1-9]\d{0,9})$/;

const isSame = (a: string, b: string | undefined): boolean => a.toLowerCase() === b?.trim().toLowerCase();

/** The thread that a run's `repo` and `issue` labels name, or why there is none to comment on. */
export function labelledThread({ repos }: Permitted, labels: Record<string, string>): Thread | { error: string } {
  const number = /^#?([1-9]\d{0,9})$/.exec(labels.issue?.trim() ?? "")?.[1];
  const repo = repos.find((name) => isSame(name, labels.repo));
  if (!number) return { error: "no_issue: the run has no issue label that is a number" };
  return repo ? { repo, number } : { error: "repo_not_allowed: the run's repo label is not in repos" };
}

/**
 * The first pull request that a run with no `issue` label opened in its own repository. Those URLs come from the
 * output of the agent's commands, so they choose only the number. The repository is the label's, or else the only one
 * that the subscription has.
 */
export function openedPullRequest(permitted: Permitted, { type, data }: Notification | Ping): Thread | undefined {
  const { repos, apiUrl, pullRequests } = permitted;
  if (!pullRequests || type !== "run.finished" || data.labels.issue) return undefined;
  const repo = repos.find((name) => (data.labels.repo ? isSame(name, data.labels.repo) : repos.length === 1));
  if (!repo) return undefined;

  const hosts = ["github.com", ...(apiUrl ? [new URL(apiUrl).host.replace(/^api\./, "")] : [])];
  for (const url of data.changes?.pullRequests ?? []) {
    const [, host = "", path, number] = PULL_REQUEST.exec(url) ?? [];
    if (number && hosts.includes(host.toLowerCase()) && isSame(repo, path)) return { repo, number };
  }
  return undefined;
}
