import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { duration } from "../../lib/contract/words.ts";
import { type CallRow, type CallStatus, callStatusOf, caveatsOf, headlineOf, timingOf } from "../../lib/view/calls.ts";
import type { Tone } from "../../lib/view/rows.ts";
import { readable } from "../../lib/view/text.ts";
import { useNow } from "../hooks.ts";
import { Icon } from "../parts/icon.tsx";
import { Marked, useSearch } from "../parts/marked.tsx";
import { BodyView } from "./bodies.tsx";
import { bodiesOf, textsOf } from "./fields.ts";

/** Bars are on one logarithmic scale, so that they compare across a session and hold still as it grows. */
const BAR_UNIT_MS = 50;
const FULL_BAR_MS = 600_000;

const VERDICTS: Record<CallStatus, [spoken: string, tone: Tone]> = {
  ok: ["Succeeded", "good"],
  failed: ["Failed", "bad"],
  unobserved: ["Unobserved", "quiet"],
  open: ["Open", "active"],
};

interface CallProps {
  call: CallRow;
  isLinked: boolean;
  children?: ComponentChildren;
}

/** Every kind of call: open, observed, recovered, never observed, or read from a pane. */
export function Call({ call, isLinked, children }: CallProps): VNode {
  const pattern = useSearch();
  // The reader's choice holds until the search changes.
  const [chosen, choose] = useState<{ isOpen: boolean; pattern?: RegExp }>();
  const choice = chosen?.pattern === pattern ? chosen?.isOpen : undefined;
  const headline = useMemo(() => headlineOf(call.args), [call.args]);
  const bodies = useMemo(() => {
    if (choice ?? (isLinked && !pattern)) return bodiesOf(call);
    if (choice === false || !pattern || pattern.test(headline) || pattern.test(call.tool)) return [];
    return bodiesOf(call).filter((body) => textsOf(body).some((text) => pattern.test(text)));
  }, [call, choice, isLinked, pattern]);
  const isOpen = bodies.length > 0;
  const verdict = callStatusOf(call);
  const [spoken, tone] = VERDICTS[verdict];
  const receipt = call.type === "tool_call" ? call : undefined;
  const hasBodies = Boolean(call.args || receipt?.result);
  const timing = receipt && timingOf(receipt);
  const isCut = Boolean(call.argsDropped || call.inputCut || receipt?.resultDropped || receipt?.outputCut);

  const line = (
    <>
      <b class="tool">
        <Marked>{readable(call.tool)}</Marked>
      </b>
      <span class="headline">
        <Marked>{headline}</Marked>
      </span>
      {[...caveatsOf(call), ...(isCut ? ["cut"] : [])].map((caveat) => (
        <span class="tag" key={caveat}>
          <Marked>{caveat}</Marked>
        </span>
      ))}
      {!receipt ? (
        <OpenTiming since={call.at} />
      ) : timing ? (
        <Timing {...timing} />
      ) : (
        <span class="timing">not timed</span>
      )}
      {hasBodies ? <Icon name="chevron" /> : <span class="icon" />}
    </>
  );

  return (
    <div class={`call ${tone}`} data-verdict={verdict}>
      <span class="node" role="img" aria-label={spoken} title={spoken}>
        <Icon name={verdict} />
      </span>
      <div class="call-body">
        {hasBodies ? (
          <button
            type="button"
            class="call-line"
            aria-expanded={isOpen}
            onClick={() => choose({ isOpen: !isOpen, pattern })}
          >
            {line}
          </button>
        ) : (
          <div class="call-line">{line}</div>
        )}
        {isOpen && (
          <div class="bodies">
            {bodies.map((body) => (
              <BodyView key={body.title} {...body} />
            ))}
          </div>
        )}
        {children}
      </div>
    </div>
  );
}

function Timing({ ms, verb, amount }: { ms: number; verb: string; amount: string }): VNode {
  const share = Math.min(Math.log1p(Math.max(ms, 0) / BAR_UNIT_MS) / Math.log1p(FULL_BAR_MS / BAR_UNIT_MS), 1);
  return (
    <span class="timing">
      <span>
        {verb} <b>{amount}</b>
      </span>
      <span class="bar">
        <span style={{ width: `${share * 100}%` }} />
      </span>
    </span>
  );
}

function OpenTiming({ since }: { since: string }): VNode {
  const ms = useNow(1_000) - Date.parse(since);
  return <Timing ms={ms} verb="open for" amount={duration(ms)} />;
}
