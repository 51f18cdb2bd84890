import { anyOf, lastGroupOf, type Span, spansAt } from "./span.ts";

/** Each has one group, the secret, which ends the match. */
const IN_URLS = [
  /:\/\/([\w-]{8,256})(?=:x-oauth-basic@)/,
  // A URL's password, and not a port with a query, a fragment or parameters after it.
  /:\\{0,4}\/\\{0,4}\/[^\s:/"'\\?#[]{0,128}:(?!\d{2,5}[?#;,&][^\s@]{0,256}=|(?<=(?:http|ws)s?:\/\/[\w.-]{1,128}:)\d{2,5}[?#])([^\s/"\\]{1,2048})(?=@[\w[$])/,
  /:oracle:(?:thin|oci8?):\w{1,64}\/(?:\\{0,15}"(?=\w))?([^\s"'\\@]{1,128})(?=(?:\\{0,15}")?@)/,
  // In any other URL, one that holds `/`, `?` or `#`. A port and a path look much the same, so it must have a digit and a capital.
  /:\/\/[\w.%-]{0,128}:(?!(?:\d{1,5}|port|PORT)[/?#]|(?<=\/[A-Za-z]:)\/)(?=[^@\s]{0,64}\d)(?=[^@\s]{0,64}[A-Z])([\w+/=.~!*#?-]{7,256}[\w+=!*#?])(?=@(?:[A-Za-z[]|\d{1,3}(?:\.\d{1,3}){3}))/,
  /:\/\/[\w.%-]{0,128}:((?=\w{0,64}\d)(?=\w{0,64}[A-Z])(?=\w{0,64}[a-z])[A-Za-z\d]{6,256})(?=@?$)/, // one cut off before its host
  /:\/\/([A-Za-z\d_-]{32,256})(?=:?@\w)/, // a token as a URL's user
];
const AFTER_WORDS = [
  // One that holds `/`, in the URL of a database or broker, whose paths hold no `@`.
  /(?:postgres|postgresql|mysql|mariadb|mongodb|\+srv|rediss?|amqps?):\/\/[\w.%-]{0,128}:(?!(?:\d{1,5}|port|PORT)[/,])([^\s@/"\\]{0,128}\/[^\s@"'\\]{0,128})(?=@[\w[$])/,
  /[?&]key=((?=[a-zA-Z]{0,40}\d)(?=[a-z\d]{0,40}[A-Z])(?=[A-Z\d]{0,40}[a-z])[A-Za-z\d]{20,256}|[a-f\d]{32})(?![\w./%-])/,
  /(?:Bearer|bearer|BEARER) {1,4}((?=[\w.~+/-]{0,40}\d)[\w.~+/-]{7}[\w.~+/=-]*|[\w~+-]{24}[\w.~+/=-]*)/,
  /hooks\.slack\.com\/(?:services|workflows|triggers)\/([A-Z\d]{2,16}\/[\w/]*)/,
  /discord(?:app)?\.com\/api\/webhooks\/\d{1,24}\/([\w-]+)/,
  /api\.telegram\.org\/bot(\d{1,16}:[\w-]+)/,
  /(?: PASSWORD|(?:with|encrypted) password|IDENTIFIED BY|identified by) '([^\s"'\\…,)][^"'\\\r\n…]*)/, // SQL
  /(?:requirepass|masterauth) (?:(?:\\{7}|\\{3}|\\)"|'|"(?=\w))?((?=[^\s"'\\]{0,64}[\dA-Z]|[a-z]{8,64}(?:$|[\r\n"'\\]))[^\s"'\\…]{6,256})/, // Redis
  /machine [\w.-]{1,128}(?:[\s│]|\\{1,4}[nrt]){1,16}login [^\s"\\]{1,128}(?:[\s│]|\\{1,4}[nrt]){1,16}password ([^\s"\\…]+)/, // netrc
  /(?:sqlplus|expdp|impdp)(?: -[A-Za-z]{1,8}){0,3} \w{1,64}\/([^\s"'\\…@/]+)/,
  /rabbitmqctl (?:add_user|change_password) [^\s"\\]{1,64} (?:(?:\\{7}|\\{3}|\\)"|'|"(?=\w))?([^\s"'\\…]+)/,
  /echo (?:-n )?(?:(?:\\{7}|\\{3}|\\)"|'|"(?=\w))?([^\s"'\\…|]{1,256})(?=[\\"']{0,9} ?\| ?[\w .:/@$=-]{1,200}--password-stdin)/,
  /(?:echo(?: -n)?|printf(?: '?%s'?)?) (?:(?:\\{7}|\\{3}|\\)"|'|"(?=\w))?([^\s"'\\…|]{8,256})(?=[\\"']{0,9} ?\| ?(?:[\w./-]{1,64} ){1,3}login\b)/,
  /redis-cli(?: -[hpn] [\w.-]{1,64}){0,3} (?:AUTH|auth) (?:default )?([^\s"'\\…]+)/,
];
/** Apart, since patterns that all start with one character are searched far faster. */
const [IN_URL, AFTER_WORD] = [anyOf(IN_URLS), anyOf(AFTER_WORDS)];

/** What follows the password of an address with no scheme: Go's `tcp(…)` or `/database`, or a host and port. */
const HOST =
  /@(?:((?:tcp[46]?|unix|cloudsql)\(|\([\w.-]{1,128}:\d{2,5}\))|\/[A-Za-z]|(?!sha\d)[\w.-]{1,128}:\d{2,5}(?![\w.-]))/g;
const PASSWORD_BEFORE = /(?<=(?:^|[\s"'`=(]|\\[nt])(?!mailto:)[\w.-]{1,64}:(?!\/\/)([^\s"'`\\]{1,128}?))/y;

function passwordBefore(text: string, { 1: network, index }: RegExpExecArray): Span | undefined {
  PASSWORD_BEFORE.lastIndex = index;
  const password = PASSWORD_BEFORE.exec(text)?.[1] ?? "";
  const isSecret = network ? !/^[$%{<*]/.test(password) : /^(?=.*\d)(?=.*[A-Z])[^$%{</][^/]{7,}$/.test(password);
  return isSecret ? { start: index - password.length, end: index } : undefined;
}

/** Credentials that are known by where they stand: in an address, after `Bearer`, or in a statement. */
export function findPlacedSecrets(text: string): Span[] {
  const spans = spansAt(IN_URL, text, lastGroupOf).concat(spansAt(AFTER_WORD, text, lastGroupOf));
  return text.includes("@") ? spans.concat(spansAt(HOST, text, (host) => passwordBefore(text, host))) : spans;
}
