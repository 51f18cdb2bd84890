export const MAX_CHANGED_FILES = 200;
export const MAX_COMMITS = 100;
export const MAX_PULL_REQUESTS = 5;
export const MAX_SUBJECT_CHARS = 200;
export const MAX_BRANCH_CHARS = 255;
/** The whole of `changes`, as it is stored. */
export const MAX_CHANGES_BYTES = 24_000;
/** The whole of `changes` in a notification, or on a page that abridges its rows. */
export const MAX_BRIEF_CHANGES_BYTES = 3_000;

/** A pull request, or a GitLab merge request, with no credentials, query or fragment. */
export const PULL_REQUEST_URL =
  /^(?=.{0,256}$)https?:\/\/[\w.-]+(?::\d+)?(?:\/[\w.-]+){2,}\/(?:pull|merge_requests)\/[1-9]\d*$/;
