import type { ComponentChildren, VNode } from "preact";
import type { Tone } from "../../lib/view/rows.ts";
import { explain, isFinal } from "../api.ts";

export function Banner({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <div class={`banner ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loading(): VNode {
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  );
}

/** A read that failed. What is on the screen may be out of date, and this says so. */
export function Failure({ error }: { error: unknown }): VNode | null {
  if (!error) return null;
  if (isFinal(error)) return <Banner tone="bad">{explain(error)}</Banner>;
  return <Banner tone="warn">{explain(error)} What you see may be out of date. Trying again…</Banner>;
}

export function Indexing(): VNode {
  return <Banner tone="active">Some runs are still being indexed, so they may be missing here.</Banner>;
}
