import type { Client } from "../../lib/client/client.ts";
import { ApiError } from "../../lib/client/errors.ts";
import { digest } from "../../lib/contract/digest.ts";
import { isHttpUrl } from "../../lib/contract/http.ts";
import { ntfy } from "../../lib/destinations/ntfy/kind.ts";
import { readInstallation, updateInstallation } from "./installation.ts";

export function checkPhoneUrl(url: string): void {
  const { pattern, error } = ntfy.fields.url.format;
  if (!isHttpUrl(url) || !pattern.test(url)) throw new Error(`--phone: ${error}, such as ${ntfy.fields.url.example}.`);
}

/** Subscribes the topic once, in place of the one that an earlier setup gave, and tests it. Returns any warnings. */
export async function connectPhone({ subscriptions }: Client, url: string): Promise<string[]> {
  const token = process.env[ntfy.fields.token.env] || undefined;
  const { id, warnings } = await subscriptions.create(
    { kind: "ntfy", url, token, description: "Added by runfeed setup" },
    { idempotencyKey: `setup-${digest([url, token])}` },
  );
  const earlier = readInstallation()?.phoneSubscription;
  const { enabled } = await subscriptions.get(id);
  if (!enabled) await subscriptions.update(id, { enabled: true });

  const [attempt] = (await subscriptions.test(id)).attempts;
  if (!attempt?.ok) {
    // A mistyped topic must not replace one that works, or be sent every later run.
    if (id !== earlier) await subscriptions.remove(id);
    const why = [attempt?.status && `HTTP ${attempt.status}`, attempt?.error].filter(Boolean).join(", ") || "no answer";
    throw new Error(
      `This machine is set up, but the test message to the phone failed (${why}). Check the URL, set ${ntfy.fields.token.env} if the topic needs one, and run this again.`,
    );
  }
  if (id === earlier) return warnings;
  updateInstallation({ phoneSubscription: id });
  if (earlier) {
    await subscriptions.remove(earlier).catch((error) => {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
  }
  return warnings;
}
