import type { VNode } from "preact";
import type { RunView } from "../../lib/contract/feed.ts";
import type { RunRecord } from "../../lib/contract/runs.ts";
import { duration } from "../../lib/contract/words.ts";
import { tokensOf } from "../../lib/view/spend.ts";
import { readable } from "../../lib/view/text.ts";
import { useNow } from "../hooks.ts";
import { Ago, dateTime, Fact } from "../parts/badges.tsx";
import { sessionLink } from "../places.ts";
import { CallCounts, Cost } from "../runs/figures.tsx";

const LISTED_OPEN_CALLS = 3;

/** One run's figures. `live` is the same run as the feed has it, while it is open. */
export function RunFacts({ run, live }: { run: RunRecord; live?: RunView }): VNode {
  const now = useNow(1_000);
  const { startedAt, endedAt, tokens, models, costSource } = run;
  const lengthMs = (endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt);
  return (
    <dl class="facts">
      <Fact name="Started">{dateTime(startedAt)}</Fact>
      {lengthMs > 0 && <Fact name={endedAt && run.status !== "lost" ? "Took" : "Open for"}>{duration(lengthMs)}</Fact>}
      <Fact name="Tools">
        <CallCounts run={{ ...run, toolCalls: live?.toolCalls ?? run.toolCalls }} />
      </Fact>
      <Fact name="Cost">
        <Cost run={run} />
        {costSource === "estimated" && (
          <span class="hint"> at {run.priceSource ?? "list"} prices, not a subscription's bill</span>
        )}
      </Fact>
      {tokens && <Fact name="Tokens">{tokensOf(tokens)}</Fact>}
      {models && <Fact name={models.length > 1 ? "Models" : "Model"}>{readable(models.join(", "))}</Fact>}
      {live && <LiveFacts run={run} live={live} />}
    </dl>
  );
}

function LiveFacts({ run, live }: { run: RunRecord; live: RunView }): VNode {
  const { lastProgressAt, lastHeartbeatAt, openCalls, openCallsDropped = 0 } = live;
  const unlisted = openCalls.slice(LISTED_OPEN_CALLS).length + openCallsDropped;
  return (
    <>
      <Fact name="Last progress">
        <Ago time={lastProgressAt} />
      </Fact>
      {lastHeartbeatAt && (
        <Fact name="Heartbeat">
          <Ago time={lastHeartbeatAt} />
        </Fact>
      )}
      {openCalls.length > 0 && (
        <Fact name="Open now">
          <span class="counts">
            {openCalls.slice(0, LISTED_OPEN_CALLS).map(({ seq, tool }) => (
              <a key={seq} href={sessionLink(run, seq)}>
                {readable(tool)}
              </a>
            ))}
            {unlisted > 0 && <span>{unlisted} more</span>}
          </span>
        </Fact>
      )}
    </>
  );
}
