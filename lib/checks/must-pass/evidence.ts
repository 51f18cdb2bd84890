import { commandOf, fieldsOf, isInBackground, kindOf, type Receipt } from "../calls.ts";
import type { Location, RuleTools } from "../check.ts";
import type { Cd, Script, ShellStep } from "../script.ts";
import { isRunAt, resembles } from "./commands.ts";
import { isLogFile, mayWeakenTests, namesTests, weakensTests } from "./test-files.ts";
import { effectOf, type FileWrite, writesOf } from "./writes.ts";

/** When something happened: by the producer's clock, and at equal times by the log's order. */
type Moment = [time: number, seq: number];

/** A call's receipt, and when the call started or ended. */
export interface CallRef {
  seq: number;
  at: Moment;
}

/** Each `CallRef` is the latest of its kind by its own time, so calls may arrive in any order. */
export interface Evidence {
  /** The start of the command's last run in the run's folder. `passed` is null if the call does not show it. */
  ran?: CallRef & { passed: boolean | null };
  /** The start of an edit in the run's folder. */
  edit?: CallRef;
  /** The end of a call that may have written in the run's folder. */
  doubt?: CallRef;
  /** The end of a call that may have run the command. */
  unread?: CallRef;
  /** The last call that ran the command in another folder or form, or ran one like it. */
  similar?: number;
  /** A call that would have run the command, had it been given permission. */
  denied?: number;
  /** The first call that may have weakened the tests. */
  weakened?: number;
  /** A shell call that stated no folder has changed folder, so the next such call may start anywhere. */
  moved?: true;
}

export const isAfter = ([time, seq]: Moment, [otherTime, otherSeq]: Moment): boolean =>
  time > otherTime || (time === otherTime && seq > otherSeq);

/** A longer script is not read, which bounds the work of one call. */
const MAX_SCRIPT_WORDS = 500;
/** Each doubles the number of folders that a step could be in. */
const MAX_UNCERTAIN_CDS = 4;
/** What a failure may say where its producer does not state `denied`. */
const MAY_BE_DENIAL = /\b(?:permission|denied|rejected|declined|approval|blocked|not allowed|want to proceed)\b/i;
const NEVER_FAILS = /^(?:cd|echo|printf|export|set|true|)$/;
const PASSES_OUTPUT_ON = /^(?:tail|tee|cat)$/;

const sizeOf = ({ steps }: Script): number =>
  steps.reduce((sum, { words, outputs }) => sum + 1 + words.length + outputs.length, 0);

/** What the call's status says of the wanted steps, which are `own` among its steps. */
function passedIn(
  steps: readonly ShellStep[],
  own: readonly ShellStep[],
  wanted: readonly ShellStep[],
  ok: boolean | null,
): boolean | null {
  // A command with a branch or a loop of its own vouches for none of its steps, so it must be all that the call ran.
  const isShown = wanted.some((want) => want.isVouchedFor)
    ? wanted.every((want, index) => !want.isVouchedFor || own[index]?.isVouchedFor)
    : own.length === steps.length && !own.some((step) => step.isBackground || step.isVouchedFor);
  if (!isShown || ok !== false) return isShown ? ok : null;

  // A failure is the command's own only if no other step could have caused it.
  const stopsAtErrors = steps.some(
    ({ words }) => words[0] === "set" && words.some((word) => /^-\w*e|errexit/.test(word)),
  );
  const suspects = steps.filter(
    (step) => (stopsAtErrors || step.isVouchedFor || step.joint !== ";") && !own.includes(step),
  );
  const isInnocent = ({ words: [program = ""], joint }: ShellStep): boolean =>
    NEVER_FAILS.test(program) || (joint === "|" && PASSES_OUTPUT_ON.test(program));
  return suspects.every(isInnocent) ? false : null;
}

/** Adds what one receipt shows to the evidence. */
export class ReceiptReader {
  private readonly start: CallRef;
  private readonly end: CallRef;
  private readonly wanted: readonly ShellStep[];
  /** The folder that the call started in, if its producer or its arguments say. */
  private readonly statedFolder: string | undefined;

  constructor(
    command: string,
    private readonly evidence: Evidence,
    private readonly receipt: Receipt,
    private readonly tools: RuleTools,
  ) {
    const { seq, startSeq, startedAt, endedAt, at } = receipt;
    this.start = { seq, at: [Date.parse(startedAt ?? endedAt ?? at), startSeq ?? seq] };
    this.end = { seq, at: [Date.parse(endedAt ?? at), seq] };
    this.wanted = tools.parse(command)?.steps ?? [];
    const { workdir, cwd, directory, dir_path } = fieldsOf(receipt) ?? {};
    this.statedFolder = [receipt.cwd, workdir, cwd, directory, dir_path].find((each) => typeof each === "string");
  }

  read(): void {
    const { receipt, wanted } = this;
    const kind = kindOf(receipt);
    if (kind === "read" || kind === "wait") return;
    const command = commandOf(receipt);
    const script = command !== undefined && wanted.length ? this.tools.parse(command) : undefined;
    if (receipt.denied) {
      if (script?.steps.some((_, index) => isRunAt(script.steps, wanted, index))) this.evidence.denied = receipt.seq;
    } else if (kind === "edit") this.readEdit();
    else if (script && sizeOf(script) <= MAX_SCRIPT_WORDS) this.readScript(script, [command].flat().join(" "));
    else this.readUnknown(kind === "shell");
  }

  private readUnknown(isShell: boolean): void {
    const { evidence, receipt, wanted } = this;
    this.keepLatest("unread", this.end);
    if (isInBackground(receipt)) this.noteDoubt(true);
    if (isShell) {
      if (namesTests(receipt.command ?? receipt.args ?? "", wanted)) evidence.weakened ??= receipt.seq;
      if (this.statedFolder === undefined) evidence.moved = true;
    } else for (const write of writesOf(receipt)) this.noteWeakening(write, []);
  }

  private readEdit(): void {
    const { ok } = this.receipt;
    const writes = writesOf(this.receipt);
    // An edit of several files can fail part of the way through.
    if (ok === false && writes.length === 1) return;
    for (const write of writes) this.noteWrite(write, [], ok === true, false);
  }

  private readScript({ steps, cds }: Script, text: string): void {
    const { evidence, receipt, wanted } = this;
    const isDetached = isInBackground(receipt);
    const first = steps.findLastIndex(
      (step, index) => isRunAt(steps, wanted, index) && this.locate(step.cds) === "top",
    );
    const own = first < 0 ? [] : steps.slice(first, first + wanted.length);
    if (first >= 0) {
      const mayBeDenied = receipt.ok === false && MAY_BE_DENIAL.test((receipt.result ?? "").slice(0, 300));
      const passed = passedIn(steps, own, wanted, isDetached || mayBeDenied ? null : receipt.ok);
      if (!evidence.ran || !isAfter(evidence.ran.at, this.start.at)) evidence.ran = { ...this.start, passed };
    }
    // The command's own name, as in `npm test`, does not name a test file.
    const rest = text.replaceAll(own.map(({ words }) => words.join(" ")).join(" "), "");
    const areTestsNamed = namesTests(rest, wanted);

    let isOwnOutput = false;
    for (const [index, step] of steps.entries()) {
      isOwnOutput = own.includes(step) || (isOwnOutput && step.joint === "|");
      const { writes, isOpaque } = effectOf(step);
      const outlivesCall = isDetached || step.isBackground;
      // A step that has finished before the command starts cannot spoil its result.
      const isBefore = index < first && !outlivesCall;
      for (const write of writes) {
        if (isOwnOutput && isLogFile(write.path)) continue;
        if (isBefore) this.noteWeakening(write, step.cds);
        else
          this.noteWrite(
            write,
            step.cds,
            receipt.ok === true && step.isVouchedFor && !isDetached && !own.includes(step),
            outlivesCall,
          );
      }
      if (!isOpaque || own.includes(step)) continue;
      if (mayWeakenTests(step, areTestsNamed)) evidence.weakened ??= receipt.seq;
      if (isBefore) continue;
      this.noteDoubt(outlivesCall);
      if (!resembles(step, wanted) && !isRunAt(steps, wanted, index)) continue;
      evidence.similar = receipt.seq;
      this.keepLatest("unread", this.end);
    }
    // A command that only reads, such as `grep`, has no opaque step for the loop above to find.
    const isSameProgram = ({ words }: ShellStep): boolean => wanted.some((want) => want.words[0] === words[0]);
    if (first < 0 && !wanted.some((want) => effectOf(want).isOpaque) && steps.some(isSameProgram)) {
      evidence.similar = receipt.seq;
    }
    if (this.statedFolder === undefined && this.locate(cds) !== "top") evidence.moved = true;
  }

  private noteWrite(write: FileWrite, cds: readonly Cd[], isCertain: boolean, outlivesCall: boolean): void {
    const location = this.noteWeakening(write, cds);
    if (location === "outside") return;
    if (isCertain && location !== "unknown" && !write.isDoubtful) this.keepLatest("edit", this.start);
    this.noteDoubt(outlivesCall);
  }

  private noteWeakening(write: FileWrite, cds: readonly Cd[]): Location {
    const location = this.locate([...cds, { path: write.path, isCertain: true }]);
    if (location === "outside" || write.path === undefined) return location;
    const path = this.tools.relative([this.statedFolder ?? ".", ...cds.map((cd) => cd.path ?? "."), write.path]);
    if (weakensTests(write, path, this.wanted)) this.evidence.weakened ??= this.receipt.seq;
    return location;
  }

  /** A process that outlives its call may write at any later time. */
  private noteDoubt(outlivesCall: boolean): void {
    const { seq } = this.receipt;
    this.keepLatest("doubt", outlivesCall ? { seq, at: [Number.MAX_SAFE_INTEGER, seq] } : this.end);
  }

  private keepLatest(field: "edit" | "doubt" | "unread", call: CallRef): void {
    const known = this.evidence[field];
    if (!known || !isAfter(known.at, call.at)) this.evidence[field] = call;
  }

  /** Undefined if it is not known. A tool of an MCP server may work anywhere, even on another machine. */
  private startFolder(): string | undefined {
    const { evidence, receipt, statedFolder } = this;
    if (receipt.cwdDropped) return undefined;
    const isUnknown = receipt.tool.includes("__") || (evidence.moved && kindOf(receipt) === "shell");
    return statedFolder ?? (isUnknown ? undefined : ".");
  }

  /** Where these moves lead from the call's folder, if that is the same whichever of the uncertain ones took effect. */
  private locate(cds: readonly Cd[]): Location {
    if (cds.filter(({ isCertain }) => !isCertain).length > MAX_UNCERTAIN_CDS) return "unknown";
    let routes = [[this.startFolder()]];
    for (const { path, isCertain } of cds) {
      routes = [...routes.map((route) => [...route, path]), ...(isCertain ? [] : routes)];
    }
    const [location = "unknown", ...others] = routes.map(this.tools.locate);
    return others.every((other) => other === location) ? location : "unknown";
  }
}
