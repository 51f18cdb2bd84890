import type { Checks } from "../../contract/checks.ts";
import type { CallRow, Stored } from "../commit/state.ts";
import type { Evidence } from "./evidence.ts";
import { noteForbidden } from "./forbid.ts";
import { noteForLoops } from "./loop.ts";
import { noteForMustPass } from "./must-pass.ts";
import { decodeCalls, encodeCalls, type RecentCall } from "./recent-calls.ts";

/**
 * Adds what calls show to a run's evidence. A loop or a forbidden text is there at once. The rest is much quicker to
 * work out for many calls together, and is there after `settle`.
 */
export class Examiner {
  private readonly recent: RecentCall[];
  private readonly unread: Stored<"tool_call">[] = [];

  constructor(
    private readonly evidence: Evidence,
    private readonly checks: Checks,
  ) {
    this.recent = decodeCalls(evidence.last);
  }

  /** Takes a call's start or receipt. One that is not `isInOrder` is left out of the loop check. */
  note(call: CallRow, isInOrder = true): void {
    const { evidence, checks } = this;
    if (checks.forbid?.length) noteForbidden(evidence, checks.forbid, call);
    if (call.type !== "tool_call") return;
    if (checks.noLoop !== false && isInOrder) noteForLoops(evidence, this.recent, call);
    if (checks.mustPass !== undefined) this.unread.push(call);
  }

  /** Call before the evidence is stored, or an ended run is judged by it. More calls may follow. */
  settle(): void {
    const { evidence, checks, recent } = this;
    if (recent.length) evidence.last = encodeCalls(recent);
    else delete evidence.last;
    for (const receipt of this.unread.splice(0)) noteForMustPass(evidence, checks.mustPass as string, receipt);
  }
}
