import type { Kind } from "../kind.ts";

const PUBLIC_SERVER = /^https:\/\/ntfy\.sh\//i;
const SHARED_QUOTA =
  "ntfy.sh counts its free 250 messages a day by address, even with a free account's token, and strangers share " +
  "Lambda's addresses. Use a paid tier's token, or an ntfy server of your own.";

export const ntfy = {
  name: "ntfy",
  label: "ntfy",
  help: "A push notification on your phone, through the ntfy app",
  position: 2,
  recognises: PUBLIC_SERVER,
  forPeople: true,
  interrupts: true,
  pace: { everyMs: 5_000, burst: 60 },
  warning: (url, { isOnLambda }): string | undefined =>
    isOnLambda && PUBLIC_SERVER.test(url) ? SHARED_QUOTA : undefined,
  fields: {
    url: {
      type: "url",
      label: "Topic URL",
      help: "Whoever knows an open topic's name can read it, so make it hard to guess. It is never shown again",
      example: "https://ntfy.sh/your-secret-topic",
      secret: true,
      format: {
        pattern: /^https?:\/\/[^/?#]+(\/[^/?#]+)*\/[\w-]{1,64}\/?$/i,
        error: "expected a URL that ends in the topic's name, of up to 64 letters, digits, - and _",
      },
    },
    token: {
      type: "text",
      label: "Access token",
      help: "For a topic that needs one to publish",
      example: "tk_…",
      optional: true,
      secret: true,
      flag: "--token <token>",
      env: "RUNFEED_NTFY_TOKEN",
      format: { pattern: /^[\x21-\x7e]+$/, error: "expected an ntfy access token, with no spaces" },
    },
  },
} as const satisfies Kind;
