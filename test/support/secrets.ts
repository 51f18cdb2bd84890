import { seededInts } from "./panes.ts";

const BASE62 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

/** Made at run time, so that the repository holds nothing that a secret scanner would stop at. */
export function randomText(length: number, alphabet = BASE62, seed = length) {
  const int = seededInts(seed);
  return Array.from({ length }, () => alphabet[int(0, alphabet.length - 1)]).join("");
}

const base64url = (value: object) => Buffer.from(JSON.stringify(value)).toString("base64url");

export const FAKE_TOKENS = {
  runfeed: `rf_${randomText(16, "0123456789abcdef")}_${randomText(43)}`,
  "runfeed root": `rf_root_${randomText(43)}`,
  webhook: `whsec_${randomText(20)}+/${randomText(21)}=`,
  Anthropic: `sk-ant-api03-${randomText(40)}_-${randomText(53)}`,
  OpenAI: `sk-proj-${randomText(120)}`,
  "older OpenAI": `sk-${randomText(48)}`,
  GitHub: `ghp_${randomText(36)}`,
  "fine-grained GitHub": `github_pat_${randomText(22)}_${randomText(59)}`,
  GitLab: `glpat-${randomText(20)}`,
  AWS: `AKIA${randomText(16, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")}`,
  Google: `AIza${randomText(35)}`,
  Slack: `xoxb-${randomText(12, "0123456789")}-${randomText(24)}`,
  Stripe: `sk_live_${randomText(24)}`,
  SendGrid: `SG.${randomText(22)}.${randomText(43)}`,
  npm: `npm_${randomText(36)}`,
  "Hugging Face": `hf_${randomText(34)}`,
  JWT: `${base64url({ alg: "HS256" })}.${base64url({ sub: "1" })}.${randomText(43)}`,
  "long JWT": `${base64url({ x5c: randomText(2_000) })}.${base64url({ sub: "1" })}.${randomText(43)}`,
};

export function fakePrivateKey(label = "RSA PRIVATE KEY") {
  const body = [1, 2, 3, 4].map((seed) => randomText(64, `${BASE62}+/`, seed)).concat(`${randomText(10)}==`);
  return { body, lines: [`-----BEGIN ${label}-----`, ...body, `-----END ${label}-----`] };
}

const [begin, , , , , , end] = fakePrivateKey().lines;

/** Each, repeated, makes some rule start over and over, or run on without finding its end. */
export const HOSTILE_UNITS = [
  ...[
    "a",
    " ",
    "\\",
    '"',
    "\n",
    "-",
    "key",
    "token=(",
    "password=",
    "password: ",
    'password="',
    "password='",
    "secret ",
  ],
  ...[
    '\\"token\\":\\"',
    "password=a1b2c3 ",
    "cookie: a",
    "://a:",
    "://",
    "Bearer ",
    "curl ",
    "mysql ",
    "eyJ",
    "-eyJ",
    "sk-",
  ],
  ...["xghp_aaaaaaaaaaaaaaaa", "sk-aa-", `${begin}\n`, `${end}\n`, `${begin}\nAb1 `, "[redacted]", "token:a.b."],
  ...[
    "curl -u ",
    "mysql '",
    "redis-cli -a ",
    "zip az login ",
    "uid=a;pwd=;",
    "a:b@tcp(",
    "@a",
    "put-parameter --value a ",
  ],
  ...['SecureString"Value":"', "echo a|", "htpasswd -b ", "cp mysql -p"],
  ...[" login", "vault login a ", "vault login -a", " auth '", "echo aaaaaaaa|a "],
];
export const HOSTILE_STARTS = [
  "",
  "password=",
  'password="',
  "Bearer ",
  "cookie: a=",
  `${begin}\n`,
  "ghp_",
  "token=",
  "vault login ",
];
