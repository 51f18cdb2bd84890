import type { Kind } from "../kind.ts";

export const slack = {
  name: "slack",
  label: "Slack",
  help: "A message in a Slack channel",
  position: 3,
  recognises: /^https:\/\/hooks\.slack\.com\/services\//i,
  forPeople: true,
  interrupts: true,
  pace: { everyMs: 1_000, burst: 1 },
  fields: {
    url: {
      type: "url",
      label: "Incoming webhook URL",
      help: "From your Slack app's Incoming Webhooks page. It is never shown again",
      example: "https://hooks.slack.com/services/…",
      secret: true,
    },
  },
} as const satisfies Kind;
