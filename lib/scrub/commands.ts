import { lastGroupOf, matchAt, type Span, spansAt } from "./span.ts";

/** An opening quote, as typed or serialised. A bare `"` before anything but a word may be closing a JSON string. */
export const QUOTE = String.raw`(?:(?:\\{7}|\\{3}|\\)"|'|"(?=\w))?`;
const VALUE = String.raw`((?<=')[^'"\\\r\n…]{1,200}(?=')|[^\s"'\\…]+)`;
/** A flag and the argument after it. */
const flag = (names: string): string => ` (?:${names})[ =]?${QUOTE}(?!-)${VALUE}`;
/** With an empty password, the user is the secret, as some APIs have it. */
const userAndPassword = (names: string): string =>
  String.raw` (?:${names})[ =]?${QUOTE}(?:[\w.@$+-]{0,128}(?:\\{1,4}\w{1,64})?:${VALUE}|([\w.+=-]{12,256})(?=:(?![^\s"'\\])))`;

/** Each program that takes a secret under a flag whose name does not say so, and a pattern that ends in that secret. */
const PROGRAMS: [names: string, secret: string][] = [
  ["curl", `${userAndPassword("-[#\\dA-Za-z]{0,8}?[uU]|--(?:proxy-)?user")}|${flag("--oauth2-bearer")}`],
  ["https?|xh", userAndPassword("-a|--auth")],
  // A space after -p makes it prompt. The exceptions are a published port and the tests of `find`.
  [
    "mysql(?:dump|admin|import|check|show|pump|sh|binlog)?|mariadb(?:-[a-z]{4,6})?|7z[ar]?",
    String.raw` -p(?![\d.]{1,15}:\d|(?:rint[0f]?|rune|ath|erm)\b)${QUOTE}${VALUE}`,
  ],
  ["sshpass", `^(?: -[^p ]\\S{0,64})?${flag("-p")}`],
  ["(?:redis|valkey|keydb)-(?:cli|benchmark)", flag("-a(?= )|--pass(?= )")],
  ["mongo(?:sh|dump|restore|export|import)?|cqlsh", flag(String.raw`-p(?! ?[\d.]{1,15}:\d|rint|rune|ath|erm)`)],
  ["(?:docker|podman|nerdctl|buildah|skopeo|oras|registry|acr|az|oc|cf) login|twine upload", flag("-p")],
  ["sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|unzip|zip", flag("-P")],
  ["ldap(?:search|add|modify|delete|whoami|passwd)", flag("-w")],
  ["keytool|jarsigner|influx", flag("-(?:src|dest)?(?:store|key)pass(?= )|-password(?= )")],
  ["openssl", String.raw` -pass\w{0,4} ${QUOTE}pass:${VALUE}`],
  ["smbclient", String.raw` -U ?${QUOTE}[^\s%]{1,128}%${VALUE}`],
  ["lftp", String.raw` -u ?${QUOTE}[^\s,]{1,128},${VALUE}`],
  ["put-parameter", `(?<=SecureString[^]{0,400})${flag("--value")}|${flag("--value")}(?=[^]{0,400}SecureString)`],
  ["htpasswd", String.raw`^ -[A-Za-z]{0,6}b[A-Za-z]{0,6}(?: [^\s"\\]{1,200}){1,2} ${QUOTE}${VALUE}`],
  ["ssh-keygen", flag("-[NP](?= )")],
  ["ConvertTo-SecureString", `^(?: -String)? ${QUOTE}(?!-)${VALUE}(?=[^]{0,40}-AsPlainText)`],
];

const NAMES = PROGRAMS.map(([names]) => names).join("|");
const COMMAND = new RegExp(`(?:${NAMES})(?:\\.exe)?(?= )`, "g");
/** A program that is run is a word of its own or in a folder of programs, and is not an option's value. */
const IS_RUN = /(?<=^|[^\w./-]|\\[nrt]|(?:bin|\.)\/)(?<!-(?:i?name|user|group|path|network|host(?:name)?|link)[ =])./y;
/** These take files, so a program's name after them is a file's, and the flags after that are theirs. */
const IS_FILE = /(?<=(?:\b|\\[nt])(?:find|mkdir|cp|ls|grep|tar|rsync) (?:-\w{1,8} ){0,3})./y;
const RULES = PROGRAMS.map(([names, secret]) => ({
  name: new RegExp(`^(?:${names})(?:\\.exe)?$`),
  secret: new RegExp(secret, "g"),
}));

/**
 * The mark that continues a line in sh, cmd or PowerShell, the break, and a pane's margin. Serialised, a backslash and
 * a break make 3, 6 or 12 backslashes, and a break alone makes 1, 2 or 4.
 */
const CONTINUATION =
  /(?:[\\`^]\r?\n|(?:(?<!\\)(?:\\{12}|\\{6}|\\{3})|[`^]\\{1,4})(?:r\\{1,4})?n)(?:[ \t│]|\\{1,4}t){0,40}/g;
const FLAG = /[ \t]-[-#\w]|\\t-/g;
const MAX_COMMAND_CHARS = 1_500;
/** Up to the end of the line or of the command, which nothing in quotes is. */
const ARGUMENTS = /(?:'[^'\n]{0,400}'|(?<= \\{0,7})"[^"\n]{0,400}"|[^\n|;&\\]|&(?![& ])|\\(?!n))*/y;

/** Joins continued lines, and keeps every offset. */
export const blankContinuations = (text: string): string =>
  text.replace(CONTINUATION, ({ length }) => " ".repeat(length));

/** The programs that are named shortly before a flag. Flags are ten times quicker to look for than the names. */
function programsIn(text: string): Span[] {
  const stretches: Span[] = [];
  for (const { index } of text.matchAll(FLAG)) {
    const last = stretches.at(-1);
    if (last && index - last.end <= MAX_COMMAND_CHARS) last.end = index + 1;
    else stretches.push({ start: Math.max(0, index - MAX_COMMAND_CHARS), end: index + 1 });
  }
  return stretches.flatMap(({ start, end }) =>
    Array.from(text.slice(start, end).matchAll(COMMAND), ({ 0: name, index }) => ({
      start: start + index,
      end: start + index + name.length,
    })).filter((program) => matchAt(IS_RUN, text, program.start) && !matchAt(IS_FILE, text, program.start)),
  );
}

/** Secrets among the arguments of well-known programs. */
export function findCommandSecrets(text: string): Span[] {
  if (text.search(FLAG) < 0) return [];
  const spans: Span[] = [];
  // Each program's arguments end where it is next named, so no text is read twice for one rule.
  const nextAt = new Map<RegExp, number>();
  for (const { start, end } of programsIn(text).reverse()) {
    const name = text.slice(start, end);
    const { secret } = RULES.find((rule) => rule.name.test(name)) as (typeof RULES)[number];
    const window = text.slice(end, Math.min(end + MAX_COMMAND_CHARS, nextAt.get(secret) ?? Infinity));
    nextAt.set(secret, start);
    const args = matchAt(ARGUMENTS, blankContinuations(window), 0);
    for (const span of spansAt(secret, args, lastGroupOf)) spans.push({ start: end + span.start, end: end + span.end });
  }
  return spans;
}
