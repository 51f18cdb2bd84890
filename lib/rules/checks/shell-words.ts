/** A word without its quotes, and where the text goes on. A substitution stays as it was written. */
export interface Word {
  value: string;
  end: number;
}

const [ENDS_WORD, QUOTES] = [1, 2];
const ROLES = Uint8Array.from({ length: 128 }, (_, code) => {
  const char = String.fromCharCode(code);
  return " \t\r\n;&|()<>".includes(char) ? ENDS_WORD : "'\"`\\$".includes(char) ? QUOTES : 0;
});

const SUBSTITUTION = /`[^`]*`|\$\((?:[^()]|\([^()]*\))*\)|\$(?!\()/y;

function roleAt(text: string, at: number): number | undefined {
  if (at >= text.length) return ENDS_WORD;
  const code = text.charCodeAt(at);
  return code < ROLES.length ? ROLES[code] : 0;
}

function doubleQuoted(text: string, from: number): Word | undefined {
  let hasEscape = false;
  for (let at = from + 1; at < text.length; at++) {
    if (text[at] === '"') {
      const value = text.slice(from + 1, at);
      return { value: hasEscape ? value.replace(/\\(["\\$`])/g, "$1") : value, end: at + 1 };
    }
    if (text[at] !== "\\") continue;
    hasEscape = true;
    at++;
  }
  return undefined;
}

/** The part of a word that starts with a quote, a backslash or a `$`. */
function quoted(text: string, at: number): Word | undefined {
  switch (text[at]) {
    case '"':
      return doubleQuoted(text, at);
    case "'": {
      const close = text.indexOf("'", at + 1);
      return close < 0 ? undefined : { value: text.slice(at + 1, close), end: close + 1 };
    }
    case "\\": {
      const escaped = text[at + 1];
      return escaped === undefined ? undefined : { value: escaped === "\n" ? "" : escaped, end: at + 2 };
    }
    default:
      SUBSTITUTION.lastIndex = at;
      if (!SUBSTITUTION.test(text)) return undefined;
      return { value: text.slice(at, SUBSTITUTION.lastIndex), end: SUBSTITUTION.lastIndex };
  }
}

/** The shell word that starts at `from`. Undefined if its quotes or brackets do not close. */
export function wordAt(text: string, from: number): Word | undefined {
  let value = "";
  for (let start = from; ; ) {
    let end = start;
    let role = roleAt(text, end);
    while (!role) role = roleAt(text, ++end);
    value += text.slice(start, end);
    if (role === ENDS_WORD) return { value, end };
    const part = quoted(text, end);
    if (!part) return undefined;
    value += part.value;
    start = part.end;
  }
}
