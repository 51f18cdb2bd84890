import { REDACTED } from "../contract/text.ts";
import { areArgsWhole } from "./calls.ts";
import { broken, type Check, callsMissing, met, unobserved } from "./check.ts";
import { parseText, textSchema } from "./values.ts";

const MAX_TEXTS = 20;
const MAX_TEXT_CHARS = 200;

export interface Evidence {
  /** The first call that had a forbidden text, and that text's place in the list. */
  forbidden?: { seq: number; index: number };
  /** The first call whose arguments could not be searched whole. */
  unsearched?: number;
}

const withSingleSpaces = (text: string): string => text.replace(/(?:\s|\\\n)+/g, " ");

/** Undoes JSON's escapes, and joins the strings of a list with spaces. Arguments may be cut, so they are not parsed. */
function asTyped(args: string): string {
  if (!/^\s*[[{]/.test(args)) return args;
  return args.replace(/\\(?:u[\da-fA-F]{4}|["\\/bfnrt])|"\s*,\s*"(?![^"]*"\s*:)/g, (found) =>
    found.startsWith("\\") ? JSON.parse(`"${found}"`) : " ",
  );
}

/** A text that held a secret was scrubbed like any other, and would match every secret. */
const isSearchable = (text: string): boolean => !text.includes(REDACTED);

export const forbid: Check<"forbid", string[], Evidence, "forbid"> = {
  name: "forbid",
  schema: (z) =>
    z.array(textSchema(z, MAX_TEXT_CHARS)).max(MAX_TEXTS).describe("Texts that no call's arguments may contain"),
  flag: {
    option: "forbid",
    argument: "text",
    help: "check that no call's arguments contain this; repeat it for more",
    parse(text, earlier = []) {
      if (earlier.length >= MAX_TEXTS) throw new Error(`At most ${MAX_TEXTS} texts can be forbidden.`);
      return [...earlier, parseText(text, MAX_TEXT_CHARS)];
    },
    format: (texts) => texts,
  },
  title: "Nothing forbidden",
  breach: "a forbidden call",
  describe: (texts) => texts.map((text) => `never "${text}"`).join(", "),

  note(texts, evidence, call) {
    if (evidence.forbidden) return;
    const typed = withSingleSpaces([asTyped(call.args ?? ""), call.command].join("\0"));
    const index = texts.findIndex((text) => isSearchable(text) && typed.includes(withSingleSpaces(text)));
    if (index >= 0) evidence.forbidden = { seq: call.seq, index };
    // A start may leave its arguments to its receipt.
    else if (call.type === "tool_call" && !areArgsWhole(call)) evidence.unsearched ??= call.seq;
  },

  judge(texts, { forbidden, unsearched }, run) {
    if (!texts.length) return undefined;
    if (forbidden) return broken(`A call's arguments contain \`${texts[forbidden.index]}\``, forbidden.seq);
    if (!texts.every(isSearchable)) return unobserved("A forbidden text holds a secret, and secrets are never stored");
    const incomplete = unsearched ? unobserved("A call's arguments were not seen whole", unsearched) : undefined;
    return callsMissing(run) ?? incomplete ?? met("No call's arguments contain a forbidden text");
  },
};
