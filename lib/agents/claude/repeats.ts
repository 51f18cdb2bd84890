import { spokenText } from "../../capture/content.ts";
import { type Json, object, objects, text } from "../../capture/json.ts";
import { isMessage, replyId } from "./messages.ts";

const TEXT_KEY_CHARS = 100;

/** The call that a record starts or answers, and else enough of its words to know them again. */
function contentOf(record: Json): { call?: string; words?: string } {
  const message = object(record.message);
  const [block] = objects(message.content);
  const call = text(block?.id) ?? text(block?.tool_use_id);
  if (call) return { call: `${text(block?.type)} ${call}` };
  const thought = text(block?.type)?.endsWith("thinking") && `thinking ${text(block?.thinking)}`;
  const said = spokenText(message) || thought || spokenText({ content: object(record.attachment).prompt });
  return said ? { words: `${text(record.type)} ${said.length} ${said.slice(0, TEXT_KEY_CHARS)}` } : {};
}

/**
 * Leaves out history that is written again in one file. Such a record may have a new uuid and a new time, but a call
 * keeps its id and a reply its message's. People repeat their prompts, so one that is known only by its words goes the
 * way of the message after it.
 */
export class Repeats {
  readonly #seen = new Set<string>();
  /** A prompt in known words, and what came between it and the next message. */
  #doubtful: Json[] = [];
  #isRepeating = false;

  /** The records that are now known to be new. */
  take(record: Json): Json[] {
    const novelty = this.#judge(record);
    if (novelty === "doubtful" || (this.#doubtful.length > 0 && !isMessage(record))) {
      const earlier = novelty === "doubtful" ? this.release() : [];
      if (novelty !== "repeat") this.#doubtful.push(record);
      return earlier;
    }
    if (isMessage(record)) this.#isRepeating = novelty === "repeat";
    const held = this.release();
    return novelty === "repeat" ? [] : [...held, record];
  }

  /** Gives what is held the benefit of the doubt. */
  release(): Json[] {
    return this.#doubtful.splice(0);
  }

  #judge(record: Json): "new" | "repeat" | "doubtful" {
    const { call, words } = contentOf(record);
    const id = replyId(record);
    const marks = [
      text(record.uuid),
      call,
      ...[record.timestamp, id].map((mark) => words && text(mark) && `${mark} ${words}`),
    ];
    const isKnown = marks.filter((mark) => this.#hasSeen(mark)).length > 0;
    const isSaid = this.#hasSeen(words);
    if (isKnown) return "repeat";
    if (!isSaid) return "new";
    if (record.type === "user") return "doubtful";
    return record.type === "assistant" && !id && this.#isRepeating && this.#doubtful.length === 0 ? "repeat" : "new";
  }

  #hasSeen(key: string | undefined): boolean {
    return !!key && this.#seen.size === this.#seen.add(key).size;
  }
}
