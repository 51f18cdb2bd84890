/** Past this, a record is skipped rather than held in memory. */
export const MAX_RECORD_CHARS = 64 * 1024 * 1024;

/** Cuts text that arrives in pieces into records. A record over the limit comes out as null. */
export interface Splitter {
  push(text: string): (string | null)[];
  end(): (string | null)[];
}

function pieces(): { add(piece: string): void; take(): string | null } {
  let held: string | null = "";
  return {
    add(piece) {
      held = held === null || held.length + piece.length > MAX_RECORD_CHARS ? null : held + piece;
    },
    take() {
      const whole = held;
      held = "";
      return whole;
    },
  };
}

/** Splits on LF alone, since U+2028 and CR occur inside records. Blank lines are left out. */
export function lineSplitter(): Splitter {
  const line = pieces();
  const take = (): (string | null)[] => {
    // trim also removes the byte order mark of a file that was joined to another.
    const whole = line.take()?.trim() ?? null;
    return whole === "" ? [] : [whole];
  };
  return {
    push: (text) =>
      text.split("\n").flatMap((part, index) => {
        const finished = index > 0 ? take() : [];
        line.add(part);
        return finished;
      }),
    end: take,
  };
}

/**
 * Whether text that starts with `head` is a JSON array or indented JSON, rather than one record a line. Indented JSON
 * may follow one line of plain text, such as an exporter's banner, with or without a line end.
 */
export const isJsonDocument = (head: string): boolean =>
  /^\s*(?:\[\s*[{\]]|\{\s*\n|\{\s*"\w+"\s*:\s*\[\s*\n)/.test(head) || /^[^\n{[]*\n?\{\r?\n/.test(head);

/** Yields each outermost object, so that an array of any length is read one element at a time. */
export function objectSplitter(): Splitter {
  const current = pieces();
  let depth = 0;
  let inString = false;
  let escaped = false;
  return {
    push(text) {
      const found: (string | null)[] = [];
      let start = 0;
      for (let index = 0; index < text.length; index++) {
        const character = text[index];
        if (inString) {
          inString = escaped || character !== '"';
          escaped = !escaped && character === "\\";
        } else if (character === '"') {
          inString = depth > 0;
        } else if (character === "{") {
          if (depth++ === 0) start = index;
        } else if (character === "}" && depth > 0 && --depth === 0) {
          current.add(text.slice(start, index + 1));
          found.push(current.take());
        }
      }
      if (depth > 0) current.add(text.slice(start));
      return found;
    },
    end: () => (depth > 0 ? [current.take()] : []),
  };
}
