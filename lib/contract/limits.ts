/** Every bound of the public contract. Characters are UTF-16 units; bytes are of serialised JSON. */

export const MAX_REQUEST_EVENTS = 1_000;
export const MAX_REQUEST_BYTES = 4 * 1024 * 1024;
export const MAX_JSON_DEPTH = 64;
/** JSON values that are each validated: in one event or any other body, and in all the events of a request. */
export const MAX_VALUES = 10_000;
export const MAX_REQUEST_VALUES = 250_000;

export const MAX_EVENT_ID_CHARS = 512;
/** `runId`, `callId`, `parentCallId` and `tool`. */
export const MAX_NAME_CHARS = 256;
export const MAX_CONTENT_CHARS = 100_000;
/** `args`, `command` and `result`, each. */
export const MAX_BODY_CHARS = 8_192;
/** `objective`, `detail` and `message`, each. */
export const MAX_NOTE_CHARS = 4_000;
export const MAX_CWD_CHARS = 1_024;
/** All the `paths` of one call. */
export const MAX_PATHS_BYTES = 4_096;
export const MAX_LABELS_BYTES = 4_096;
export const MAX_LINKS_BYTES = 4_096;
export const MAX_USAGE_BYTES = 2_048;

/** Of a `usage` event. */
export const MAX_MODELS = 16;
export const MAX_MODEL_CHARS = 128;
export const MAX_TOKENS = 1e12;
export const MAX_COST_USD = 1e6;

export const MAX_OPEN_CALLS = 256;
export const MAX_LISTED_OPEN_CALLS = 20;
export const MAX_LISTED_OPEN_CALLS_BYTES = 6_000;
export const MAX_DECLARED_TOOLS = 256;

/** How many of a session's newest event ids are remembered. */
export const ID_WINDOW = 100_000;

export const DEFAULT_PAGE_ROWS = 40;
export const MAX_PAGE_ROWS = 200;
export const MAX_FULL_PAGE_ROWS = 5_000;
export const MAX_PAGE_BYTES = 40_000;
export const MAX_FULL_PAGE_BYTES = 1_000_000;
export const MAX_REPLY_BYTES = 65_536;
/** Claude Code shows a reply of this size inline, and replaces a much larger one by the path of a file. */
export const MAX_MCP_REPLY_BYTES = 43_000;
export const MAX_STATS_GROUPS = 1_000;
export const MAX_SEARCH_CHARS = 256;
/** Rows that one filtered page may look at before it hands back a cursor. */
export const MAX_PAGE_SCAN_ROWS = 10_000;
export const MAX_WAIT_SECONDS = 20;
export const FEED_TERMINAL_CHARS = 400;
export const FEED_TEXT_CHARS = 1_200;
/** Each text in a run's record. */
export const RECORD_TEXT_CHARS = 400;

/** Each text in a notification. With the caps above, it keeps the whole under 20 KB. */
export const MAX_NOTIFICATION_TEXT_BYTES = 2_500;
