import { MAX_BODY_CHARS, MAX_CONTENT_CHARS, MAX_CWD_CHARS, MAX_NOTE_CHARS } from "./limits.ts";

/** Each text of an event: how much of it is stored, and the field that states its length when a page shows less. */
export const TEXT_FIELDS = [
  { field: "content", cap: MAX_CONTENT_CHARS, lengthField: "chars" },
  { field: "args", cap: MAX_BODY_CHARS, lengthField: "argsChars" },
  { field: "command", cap: MAX_BODY_CHARS, lengthField: "commandChars" },
  { field: "cwd", cap: MAX_CWD_CHARS, lengthField: "cwdChars" },
  { field: "result", cap: MAX_BODY_CHARS, lengthField: "resultChars" },
  { field: "objective", cap: MAX_NOTE_CHARS, lengthField: "objectiveChars" },
  { field: "detail", cap: MAX_NOTE_CHARS, lengthField: "detailChars" },
  { field: "message", cap: MAX_NOTE_CHARS, lengthField: "messageChars" },
] as const;
