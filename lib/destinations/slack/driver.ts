import { type Driver, outcomeOf, postJson } from "../driver.ts";
import { reportOf } from "../report.ts";
import type { slack } from "./kind.ts";
import { messageOf } from "./message.ts";

/** Slack's error codes for a hook that is disabled or removed. The code is the reply's whole body. */
const GONE = ["no_service", "no_active_hooks"];

export const send: Driver<typeof slack> = async ({ url }, sending) => {
  const reply = await postJson(sending, url, messageOf(reportOf(sending.message)));
  const code = reply.body.toString().trim();
  if (GONE.includes(code)) return { result: "gone", reply };
  // A 400, such as `invalid_payload`, refuses this message. An admin's restriction is not to be retried either.
  if (reply.status === 400 || code === "action_prohibited") return { result: "undeliverable", reply };
  return outcomeOf(reply);
};
