import type { VNode } from "preact";
import type { Delivery, DeliveryList, DisabledReason } from "../../lib/contract/subscriptions.ts";
import { duration } from "../../lib/contract/words.ts";
import { kindNamed } from "../../lib/destinations/kinds.ts";
import type { Subscription } from "../../lib/destinations/schemas.ts";
import { useApi } from "../api.ts";
import { Ago, dateTime, Fact, LabelList } from "../parts/badges.tsx";
import { Banner } from "../parts/notices.tsx";
import { ONCE, usePolled } from "../polled.ts";
import { outcomeOf } from "./deliveries.tsx";
import { hasMissed, missedOf, POLL_MS } from "./shared.tsx";

const DISABLED_BECAUSE: Record<DisabledReason, string> = {
  gone: "Disabled, because its destination answered that it is gone.",
  failing: "Disabled, after days of nothing but failures.",
  manual: "Disabled.",
};

export function Facts({ subscription }: { subscription: Subscription }): VNode {
  const { types, statuses, instanceId, labels, failingSince, headerNames, minRunSeconds, delaySeconds } = subscription;
  const kind = kindNamed(subscription.kind);
  return (
    <dl class="facts">
      <Fact name="Destination">{kind.label}</Fact>
      {Object.entries(kind.fields).map(([name, { label, type, secret, optional }]) => {
        const value = type === "headers" ? headerNames : (subscription as Record<string, unknown>)[name];
        const words = type === "switch" ? (value ? "Yes" : "No") : value;
        const shown = [words ?? []].flat().join(", ") || (secret && !optional && "Secret");
        return (
          shown && (
            <Fact key={name} name={label}>
              {shown}
            </Fact>
          )
        );
      })}
      <Fact name="Notifications">{types.join(", ")}</Fact>
      {statuses && <Fact name="Finished as">{statuses.join(", ")}</Fact>}
      <Fact name="Instance">{instanceId ?? "Every instance"}</Fact>
      {Object.keys(labels).length > 0 && (
        <Fact name="Labels">
          <LabelList labels={labels} />
        </Fact>
      )}
      {minRunSeconds > 0 && <Fact name="Shortest typed turn">{duration(minRunSeconds * 1_000)}</Fact>}
      {delaySeconds > 0 && <Fact name="Delay">{duration(delaySeconds * 1_000)}</Fact>}
      {!hasMissed(subscription) && <Fact name="Missed">Nothing</Fact>}
      {failingSince && (
        <Fact name="Began to fail">
          <Ago time={failingSince} />
        </Fact>
      )}
    </dl>
  );
}

/** What the subscription is owed, and why. It is read from the service, so it ends when the thing does. */
export function Owed({ subscription }: { subscription: Subscription }): VNode {
  const { enabled, disabledReason, pausedUntil, replay } = subscription;
  const missed = hasMissed(subscription) && <b>{missedOf(subscription)}. </b>;
  if (!enabled) {
    return (
      <Banner tone="warn">
        {DISABLED_BECAUSE[disabledReason ?? "manual"]} {missed}Enable it, then replay what it missed.
      </Banner>
    );
  }
  return (
    <>
      {pausedUntil && <Banner tone="warn">Paused until {dateTime(pausedUntil)}, as its destination asked.</Banner>}
      {replay ? (
        <Banner tone="active">
          <label>
            A replay is under way.{" "}
            <progress max={replay.untilSeq - replay.sinceSeq} value={replay.doneSeq - replay.sinceSeq} />
          </label>
        </Banner>
      ) : (
        missed && <Banner tone="warn">{missed}A replay sends what failed, and what came while it was disabled.</Banner>
      )}
    </>
  );
}

/** A test that had not ended when the service answered is followed in the log until it does. */
export function TestOutcome({ path, sent }: { path: string; sent: Delivery }): VNode {
  const api = useApi();
  const { value: { status, attempts } = sent } = usePolled<Delivery>({
    name: sent.eventId,
    async load(signal) {
      if (sent.status !== "pending") return sent;
      const { deliveries } = await api<DeliveryList>("GET", `${path}/deliveries`, { signal });
      return deliveries.find(({ eventId }) => eventId === sent.eventId) ?? sent;
    },
    everyMs: (test) => (test.status === "pending" ? POLL_MS : ONCE),
  });
  const outcome = attempts.map(outcomeOf).join();
  if (status === "pending") return <TestUnderWay />;
  if (status === "failed") return <Banner tone="bad">The test failed{outcome && `: ${outcome}`}.</Banner>;
  return <Banner tone="good">The test was delivered.</Banner>;
}

export function TestUnderWay(): VNode {
  return <Banner tone="active">The test is on its way.</Banner>;
}
