import { MAX_COMMAND_CHARS } from "../../contract/check-limits.ts";
import { broken, type Check, callsMissing, met, unobserved } from "../check.ts";
import { parseText, textSchema } from "../values.ts";
import { type CallRef, type Evidence, isAfter, ReceiptReader } from "./evidence.ts";

/** Judged from the text of calls, so whatever that leaves open is `unobserved`. */
export const mustPass: Check<"mustPass", string, Evidence, "mustPass"> = {
  name: "mustPass",
  schema: (z) => textSchema(z, MAX_COMMAND_CHARS).describe("A command whose last run must pass, after the last edit"),
  flag: {
    option: "mustPass",
    argument: "command",
    help: "check that the agent's calls show this command passing after the last edit",
    parse(text, earlier) {
      if (earlier === undefined) return parseText(text, MAX_COMMAND_CHARS);
      throw new Error("Give it once. For two commands, join them with &&, as the agent is to run them.");
    },
    format: (command) => [command],
  },
  title: "Must pass",
  breach: "required command not passed",
  describe: (command) => `must pass "${command}"`,

  note(command, evidence, call, tools) {
    if (call.type === "tool_call") new ReceiptReader(command, evidence, call, tools).read();
  },

  judge(command, { ran, edit, doubt, unread, similar, denied, weakened }, run) {
    const missing = callsMissing(run);
    if (missing) return missing;
    const it = `\`${command}\``;
    const isLater = (other: CallRef): boolean => !ran || other.seq === ran.seq || isAfter(other.at, ran.at);

    if (unread && isLater(unread) && unread.seq !== similar) {
      return unobserved(`A call that could not be read may have run ${it}, or edited a file`, unread.seq);
    }
    if (!ran) {
      if (similar) return unobserved(`${it} was not seen to run as it is, in the run's own folder`, similar);
      return denied
        ? broken(`${it} was denied permission, and never ran`, denied)
        : broken(`${it} never ran`, run.startSeq);
    }
    if (unread && isLater(unread)) {
      return unobserved(
        `A later call may have run ${it} in another form or folder, or edited a file`,
        ran.seq,
        unread.seq,
      );
    }
    if (ran.passed === false) return broken(`The last run of ${it} failed`, ran.seq);
    if (edit && isLater(edit)) return broken(`A file was edited after the last run of ${it}`, ran.seq, edit.seq);
    if (ran.passed === null) return unobserved(`The last call that ran ${it} does not show whether it passed`, ran.seq);
    if (doubt && isLater(doubt))
      return unobserved(`${it} passed, but a call may since have edited a file`, ran.seq, doubt.seq);
    if (weakened)
      return unobserved(`${it} passed, but a call may have removed tests or changed what it runs`, weakened, ran.seq);
    return met(`${it} passed, and no edit was seen after it`, ran.seq);
  },
};
