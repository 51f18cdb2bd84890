import { blankContinuations, QUOTE } from "./commands.ts";
import { isPlaceholder, matchAt, type Span } from "./span.ts";

/** Commands that take a secret as a bare argument, and how many bare arguments come before it. */
const KNOWN: [command: string, before: number][] = [
  ["(?:vault|bao) (?:login|auth|unwrap|(?:operator )?unseal|token (?:lookup|renew|revoke))", 0],
  ["(?:cargo(?: \\+[\\w.-]{1,32})?|wandb|swanlab) login|snyk auth|nuget set[aA]pi[kK]ey", 0],
  ["ngrok (?:authtoken|config add-(?:authtoken|api-key))|config(?:ure)? set (?:token|password)", 0],
  [
    "poetry config pypi-token\\.\\S{1,64}|composer config(?: -g| --global)? (?:git(?:hub|lab)-\\w{5}|bearer)\\.\\S{1,64}",
    0,
  ],
  ["(?:poetry|composer) config(?: -g| --global)? http-basic\\.\\S{1,64}|cf auth", 1],
  ["mc (?:alias set|config host add)", 3],
];
/** Any other program's login may take a host or a user, so there only a value that looks generated is a secret. */
const ANY_LOGIN = " (?:log-?in|sign-?in|auth|authenticate)";
const LOGIN = new RegExp(`(?:${KNOWN.map(([command]) => `(${command})`).join("|")}|${ANY_LOGIN})(?=[ \\t])`, "g");

const IN_QUOTES = String.raw`(?<=')[^'"\\\r\n…]{1,200}(?=')|(?<=")[^"\\\r\n…]{1,200}(?=\\{0,7}")`;
const UNQUOTED = String.raw`(?![#(])[^\s"'\x60\\…;|&<>)]+`;
/** One argument, quoted or not. A here-string's word is one too, and any other redirection ends them. */
const ARGUMENT = new RegExp(
  String.raw`[ \t]+(?!\d[<>])(?:<<< ?)?${QUOTE}(${IN_QUOTES}|${UNQUOTED})((?:\\{0,7}"|')?)`,
  "y",
);
/** Options whose next argument is their value, and is no secret. */
const TAKES_VALUE =
  /^--?(?:u|method|path|address|namespace|format|field|mount|increment|registry|source|host(?:name)?|url|server|api|user(?:name)?|email|tenant|subscription|account|org|team|project|profile|context|scopes?|region|config|accessor|[\w-]{1,32}-(?:id|name|file))$/i;
/** A host, an address, a file, or `name=value`, which the name decides. Base64 may end in `=`. */
const IS_NAMED = /^[~./]|:\/\/|@[\w-]+\.|=[^=]|^[a-z\d.-]+\.[a-z]{2,12}(?::\d+)?(?:\/|$)|^(?:localhost|[\d.]+):\d+$/;
const IS_WORD = /^(?:[A-Z]?[a-z]+(?:[-/][a-z]+)*|[A-Z]+(?:_[A-Z]+)*)[.,:!?]*$/;
/** What a log or a heading says after a command's name, and the subcommands of `vault auth`. */
const IS_REMARK = /^(?:fail(?:s|ed|ure)|succe(?:ss|ssful|eded)|errors?|works|required|help|list|enable|disable|tune)$/;
const STARTS_COMMAND = /(?<=(?:^|[\n"'`]|\\n|[$;&|] ) {0,8})./y;
const ENDS_COMMAND = /^\s*(?:$|[\r\n"'`;&|>]|\\+[nr"])/;

/** Letters and digits change places often in a random value, and seldom in a name such as `fix-oauth2-redirect`. */
const looksGenerated = (value: string): boolean =>
  /^[\w+/=.:|~-]{16,}$/.test(value) && (value.match(/\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]{2}/g)?.length ?? 0) >= 3;

type Argument = Span & { value: string };

function bareArguments(rest: string): Argument[] {
  const found: Argument[] = [];
  let isOptionValue = false;
  ARGUMENT.lastIndex = 0;
  for (let match = ARGUMENT.exec(rest); match; match = ARGUMENT.exec(rest)) {
    const [, value = "", quote = ""] = match;
    const end = ARGUMENT.lastIndex - quote.length;
    if (!isOptionValue && !value.startsWith("-")) found.push({ start: end - value.length, end, value });
    isOptionValue = TAKES_VALUE.test(value);
  }
  return found;
}

const mayBeSecret = ({ value }: Argument): boolean => !isPlaceholder(value) && !IS_NAMED.test(value);

/** Secrets that are given to a login command with no option or name before them. */
export function findLoginSecrets(text: string): Span[] {
  // Most text has none, and `matchAll` would copy the expression for each.
  if (text.search(LOGIN) < 0) return [];
  const logins = [...text.matchAll(LOGIN)];
  return logins.flatMap((login, at) => {
    const { 0: command, index } = login;
    // A command's arguments end where the next begins, so no text is read twice.
    const from = index + command.length;
    const rest = blankContinuations(text.slice(from, logins[at + 1]?.index));
    const args = bareArguments(rest);
    // A host or a user may come first. Anything later is more likely a hash in a sentence about a login.
    const secrets = args.slice(0, 2).filter(({ value }) => looksGenerated(value));

    const [, before] = KNOWN.find((_, rule) => login[rule + 1]) ?? [];
    const expected = before === undefined ? undefined : args[before];
    // A plain word is more often prose, unless it is the last of a line that starts with the command.
    const isWholeLine = (last: Argument): boolean =>
      matchAt(STARTS_COMMAND, text, index) !== "" && ENDS_COMMAND.test(rest.slice(last.end));
    const isChosen = (word: Argument): boolean => /^[a-z-]+$/.test(word.value) && !IS_REMARK.test(word.value);
    if (expected && (!IS_WORD.test(expected.value) || (isChosen(expected) && isWholeLine(expected)))) {
      secrets.push(expected);
    }
    return secrets.filter(mayBeSecret).map(({ start, end }) => ({ start: from + start, end: from + end }));
  });
}
