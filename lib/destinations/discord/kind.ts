import type { Kind } from "../kind.ts";

export const discord = {
  name: "discord",
  label: "Discord",
  help: "A message in a Discord channel",
  position: 4,
  // With /slack or /github after it, the same URL takes another format.
  recognises: /^https:\/\/(\w+\.)?discord(app)?\.com\/api\/(v\d+\/)?webhooks\/\d+\/[\w-]+\/?(\?|$)/i,
  forPeople: true,
  interrupts: true,
  // At most 30 in any minute.
  pace: { everyMs: 2_400, burst: 5 },
  fields: {
    url: {
      type: "url",
      label: "Webhook URL",
      help: "From the channel's settings, under Integrations. It is never shown again",
      example: "https://discord.com/api/webhooks/…",
      secret: true,
    },
  },
} as const satisfies Kind;
