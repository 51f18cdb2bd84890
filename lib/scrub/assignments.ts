import { REDACTED } from "../contract/text.ts";
import { connectionPassword } from "./connection-strings.ts";
import { NAME_STEMS, type Secrecy, secrecyOf } from "./names.ts";
import { matchAt, type Span, spansAt } from "./span.ts";
import { bareEnd, closesString, quotedEnd } from "./values.ts";

/** Each serialising doubles the backslashes before a quote and adds one. */
const QUOTE = String.raw`(?:(?:\\{15}|\\{7}|\\{3}|\\)?"|')`;
const BLANKS = String.raw`(?:\s|\\{1,4}[nr]|[,│]){1,40}`;
const TYPE_MEMBER = String.raw`${BLANKS}${QUOTE}?type${QUOTE}?[:=] ?${QUOTE}?\w{1,24}${QUOTE}?`;
const SEPARATORS = [
  // A `name` and `value` pair, as in Kubernetes and AWS.
  `(?:${TYPE_MEMBER})?${BLANKS}${QUOTE}?(?:parameter)?value${QUOTE}?[:=] ?`,
  ": ?(?:str|string|String|&str) = ",
  `: [|>][+-]?${BLANKS}`, // a YAML block
  String.raw`\]?[ \t]{0,24}(?::=|=>|\?=|=(?![=~])|:(?!:))[ \t]{0,24}`,
  ">(?=[^<\\s]{1,200}</)",
  " (?=[^\\s=:-])",
  `, ?(?=${QUOTE})`,
  String.raw`\((?=${QUOTE})`,
];
const ASSIGNMENT = new RegExp(
  String.raw`((?:${NAME_STEMS})(?:[\w.-]{0,32}))(${QUOTE}?)(${SEPARATORS.join("|")})`,
  "gi",
);
/** The start of a name, read backwards from its stem. The letter that ends an escape or a colour code is not part of it. */
const NAME_BEFORE = /(?<=(?:\\[nrt]|\[[\d;]{0,12}m|^|[^\w.-])([\w.-]{0,48}?))/y;
/** What must stand before a name for a mere space or comma to assign to it. */
const AFTER_ENV = /(?<=(?<![A-Za-z] )ENV )[A-Z\d_]{1,96} /y;
const AFTER_SETTER = /(?<=(?:define|[sS]etenv|putenv|setProperty)\( ?\\{0,15}["'])./y;
/** A call assigns its argument only if it is named so. */
const SETTER = /(?:^|\.)(?:[sS]et|[wW]ith)[A-Z_]\w*$/;
const CONNECTION_NAME = /^(?:pwd|password)$/i;
const AFTER_DECLARATION = /(?<=(?:const|let|var) )./y;
const OPENING_QUOTE = new RegExp(`${QUOTE}|\``, "y");
const OPENING = /(?:\[ ?|[bru])(?=\\{0,15}"|')|(\\{0,15}")\1(?=\1)/y;
const SCHEME = /(?:Bearer|Basic|Token|Bot|ApiKey|Negotiate|NTLM) +/iy;
const COOKIES = /[\w.-]{1,64}=[^\r\n"'\\…]*/y;
const LINE_END = /[ \t]{0,8}(?:$|[\r\n#…]|\\{1,8}[nr"]|["'])/y;
/** A value is judged by its start, so that one that is turned down costs little. */
const JUDGED_CHARS = 96;

const PLACEHOLDER =
  /^(?:\$[{(]|\$[A-Z_][A-Z\d_]*$|\$[a-z_]+$|\$\d$|#?\{(?:\{|\\*"|[\w. ]*\}?$)|\[REDACTED|<[^>]*>$|<[A-Za-z_ -]*$|%\(|%\w+%$|%s$|[^A-Za-z\d\u0080-\uffff]*$|x{3,}$)/;
const KEYWORD =
  /^(?:true|false|null|nil|none|undefined|yes|no|on|off|str|string|number|boolean|bool|int|bytes|any|unknown|object|void|never|required|optional|new|await|async|function|this|typeof|read|write|include|omit|same-origin|inherit)$/i;
/** What a test runner or a status line says after a name. */
const TEST_RESULT =
  /^(?:x?pass(?:ed)?|x?fail(?:ed|ure)?|errors?|skip(?:ped)?|okay|success|done|pending|(?:in)?valid|(?:in)?correct|missing|expired|unset|empty|changed|updated|configured|denied|enabled|disabled|time(?:d_?)?out|flaky|cancell?ed|aborted|\d{1,5}(?:\.\d+)?m?s)\W{0,3}$/i;
const EXPRESSION =
  /^(?:[!(&*[{/|>]|[\w$.?:]*[A-Za-z_]\w?[(<[][\w$.,:()<>[\]{}|;=+-]*$|[A-Za-z_$]+(?:\)[:{]|=>)|(?:this|self)\.|[A-Za-z_$]+\d?(?:[?!]?\.[A-Za-z_$#]+\d?)+(?:$|\W))/;
const IDENTIFIER = new RegExp(`^(?=.*(?:${NAME_STEMS}))[a-z_$]+$`, "i");
/** Words with a number among them and a secret-like one last, such as `base64Secret`. */
const NUMBERED_NAME =
  /^(?:[A-Z_]?[a-z]{1,16}\d{0,3})(?:[A-Z_][a-z]{1,16}\d{0,3}){0,4}(?:Password|Secret|Token|Key|_password|_secret|_token|_key)$/;
const TYPE_NAME = /^(?:[A-Z][a-z]+){2,}$|^[A-Z]+(?:_[A-Z]+)+$/;

/** `SecretStr` and `HashedPassword` are types. `CorrectHorseBattery` is a password. */
const PASSWORD_TYPE =
  /(?:Str|String|Type|Field|Value|Hash|Schema|Input|Ref|Reference|Id|Bytes|Buffer|Like|Config|Options|Provider|Source|Selector|Key|Error)$|^(?:Hashed|Plain|Plaintext|Raw|Encrypted|Secure|Optional|Maybe|Valid|Validated|User|Client|Shared|Stored)(?:Password|Secret|Passphrase)$|_/;

/** As Google shows the ones that it makes for mail programs. */
const APP_PASSWORD = /^[a-z]{4}(?: [a-z]{4}){3}$/;

const isMixed = (value: string): boolean => /[A-Za-z]/.test(value) && /\d/.test(value);
/** `adminPassword: "AdminPassword"` and `self.secret = secret` only repeat the name. */
const echoes = (name: string, value: string): boolean =>
  name.toLowerCase().split(".").at(-1)?.replace(/^_/, "") === value.toLowerCase();
const looksGenerated = (value: string): boolean =>
  value.length >= 16 && /^[\w+/=%.~:-]+$/.test(value) && /\d[A-Za-z]|[a-z][A-Z]{2}[a-z]/.test(value);

function fits(secrecy: Secrecy, value: string): boolean {
  if (value.startsWith(REDACTED) || PLACEHOLDER.test(value) || KEYWORD.test(value)) return false;
  if (secrecy === "password") return true;
  if (secrecy === "hint") return looksGenerated(value);
  if (secrecy === "abbreviation" && /^(?:[\d.%]{1,7}$|[/~.]|\w+:[/\\])/.test(value)) return false;
  if (secrecy === "abbreviation" && APP_PASSWORD.test(value)) return true;
  return !value.includes(" ") && value.length >= (isMixed(value) ? 6 : secrecy === "token" ? 10 : 8);
}

interface Assignment {
  name: string;
  secrecy: Secrecy;
  /** The quote that closed the name, with its backslashes. */
  nameQuote: string;
  separator: string;
  /** The character before the name. */
  lead: string;
  /** The name is being declared, so a bare word after it is a variable. */
  isDeclared: boolean;
}

/** Without quotes, a value may as well be a variable, a type or the next word of a sentence. */
function isLiteral(
  { name, secrecy, separator, lead, isDeclared }: Assignment,
  value: string,
  endsLine: boolean,
  next: string,
): boolean {
  const isTight = separator === "=";
  const isShell = isTight && !/[a-z]/.test(name) && value !== name;
  if (name.startsWith("-") || separator === ">" || (isTight && /[?&]/.test(lead))) return true;
  if (isShell) return !/^[\w.]+[([](?:$|[\w.]*$)|^\(/.test(value);
  if (EXPRESSION.test(value)) return false;
  if (NUMBERED_NAME.test(value) && (isDeclared || (!isTight && /[,;)}]/.test(next)))) return false;
  if (/^[\w$]+$/.test(value) && /[,;)}]/.test(next)) return isMixed(value) && value.length >= (isTight ? 6 : 12);
  if (echoes(name, value) || (/^(?:this|self|exports)\./.test(name) && /^[\w$]+$/.test(value))) return false;
  if (isTight) return true;
  if (secrecy === "token" && /^[A-Z][a-z]+$/.test(value)) return false;
  if (TEST_RESULT.test(value)) return false;
  if (TYPE_NAME.test(value))
    return secrecy !== "token" && !isDeclared && !separator.includes(":=") && endsLine && !PASSWORD_TYPE.test(value);
  if (IDENTIFIER.test(value) && /_|[a-z][A-Z]/.test(value)) return false;
  return value.length >= 4 && (endsLine || isMixed(value) || (value.length >= 32 && looksGenerated(value)));
}

function bareValue(text: string, start: number, assignment: Assignment): Span | undefined {
  const { secrecy, nameQuote, separator } = assignment;
  if (nameQuote.endsWith('"') && /^\s*:\s*$|value\\*"/i.test(separator)) {
    const digits = secrecy === "password" ? matchAt(/\d{4,64}(?![\w.])/y, text, start) : "";
    if (digits) return { start, end: start + digits.length, quote: nameQuote };
    return undefined;
  }
  const window = text.slice(start, start + JUDGED_CHARS);
  const value = window.slice(0, bareEnd(window, 0));
  if (window.startsWith(REDACTED) || !fits(secrecy, value)) return undefined;
  const after = start + value.length;
  LINE_END.lastIndex = after;
  if (!isLiteral(assignment, value, LINE_END.test(text), text.charAt(after))) return undefined;
  return { start, end: bareEnd(text, start) };
}

function valueAt(text: string, index: number, assignment: Assignment): Span | undefined {
  const opening = index + matchAt(OPENING, text, index).length;
  const quote = matchAt(OPENING_QUOTE, text, opening);
  let start = opening + quote.length;
  const isMember = assignment.nameQuote === quote && !/value/i.test(assignment.separator);
  if (quote && !isMember && (closesString(text, start) || /^(?:[\s)]|, )/.test(text.slice(start, start + 2))))
    return undefined;
  if (!quote && assignment.nameQuote.endsWith('"')) return bareValue(text, start, assignment);
  if (/cookie$/i.test(assignment.name)) {
    const cookies = matchAt(COOKIES, text, start);
    if (cookies) return { start, end: start + cookies.length };
  }
  const scheme = matchAt(SCHEME, text, start);
  start += scheme.length;
  const judged: Assignment = scheme ? { ...assignment, secrecy: "password", separator: ":" } : assignment;
  if (!quote) return bareValue(text, start, judged);
  const end = quotedEnd(text, start, quote);
  const value = text.slice(start, Math.min(end, start + JUDGED_CHARS));
  return fits(judged.secrecy, value) && !echoes(assignment.name, value) ? { start, end } : undefined;
}

/** Values given to secret-like names in shell, YAML, TOML, JSON, XML, flags, query strings, headers and source code. */
export function findAssignedSecrets(text: string): Span[] {
  return spansAt(ASSIGNMENT, text, ({ 0: whole, 1: stem = "", 2: nameQuote = "", 3: separator = "", index }) => {
    NAME_BEFORE.lastIndex = index;
    const prefix = NAME_BEFORE.exec(text)?.[1] ?? "";
    const name = prefix + stem;
    const follows = (context: RegExp): boolean => matchAt(context, text, index - prefix.length) !== "";
    if (separator === " " && (nameQuote || !(/^--|^aws_|_authToken$/.test(name) || follows(AFTER_ENV))))
      return undefined;
    if (/^, ?$/.test(separator) && !(nameQuote && follows(AFTER_SETTER))) return undefined;
    if (separator === "(" && (nameQuote || !SETTER.test(name))) return undefined;
    const inConnection =
      separator === "=" && CONNECTION_NAME.test(name) && connectionPassword(text, name, index - prefix.length);
    if (inConnection) return inConnection;
    const isSecureValue = /^securestring$/i.test(name) && /value/i.test(separator);
    const secrecy = isSecureValue ? "password" : secrecyOf(name.replace(/^-+/, ""));
    if (!secrecy) return undefined;
    const lead = text.charAt(index - prefix.length - 1);
    if (lead === ":" && separator === ":") return undefined; // part of an ARN
    if (separator.startsWith(":") && text.startsWith("::", index - prefix.length - 2)) return undefined; // a test's id
    return valueAt(text, index + whole.length, {
      name,
      secrecy,
      nameQuote,
      separator,
      lead,
      isDeclared: follows(AFTER_DECLARATION),
    });
  });
}
