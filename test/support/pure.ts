import { inputEvent } from "../../lib/contract/events.ts";
import { listOpenCalls } from "../../lib/rules/calls/open-calls.ts";
import { prepare } from "../../lib/rules/commit/prepare.ts";
import { isCallRow, openRunsOf, runsInState } from "../../lib/rules/commit/state.ts";
import { step } from "../../lib/rules/commit/step.ts";
import { nextCheckAt, runStateOf } from "../../lib/rules/lifecycle/liveness.ts";
import { recordOf, shownRecord } from "../../lib/runs/record.ts";
import { Sanitiser } from "../../lib/scrub/sanitise.ts";
import { wholeRow } from "../../lib/sessions/read/show.ts";

const thresholds = { stallAfterMs: 900_000, offlineAfterMs: 120_000, lostAfterMs: 86_400_000 };
const clean = new Sanitiser();
const asStored = (value) => JSON.parse(JSON.stringify(value));

/**
 * A session on the pure step alone, with its log in memory and a clock of its own. As in the service, a step gets an
 * earlier row or run only by asking for it, and a run is looked at only when `nextCheckAt` says.
 */
export function pureSession({ declaredTools }: { declaredTools?: string[] } = {}) {
  const log = { rows: [], notices: [], commits: [], ids: new Set(), pointers: new Map(), earlier: new Map() };
  const records = new Map();
  let state: undefined;
  let heartbeat: undefined;
  let now = Date.parse("2026-06-01T12:00:00Z");
  let checkAt = Infinity;

  function stepOnLog(inputs, context) {
    const asked = { rows: new Set(), calls: new Map(), runs: new Set() };
    const history = {
      lastSeq: log.rows.length,
      state,
      hasId: (hash) => log.ids.has(hash),
      pointer: (hash) => log.pointers.get(hash),
      row: (seq) => (asked.rows.has(seq) ? log.rows[seq - 1] : undefined),
      calls: (startSeq) => asked.calls.get(startSeq),
      earlierRun: (id) => (asked.runs.has(id) ? log.earlier.get(id) : undefined),
    };
    for (let round = 0; round < 1_000; round++) {
      const stepped = step(history, inputs, context);
      if (!stepped.missing.length) return stepped;
      for (const { rows, callsOfRun, earlierRun } of stepped.missing) {
        for (const seq of rows) asked.rows.add(seq);
        if (callsOfRun) asked.calls.set(callsOfRun, log.rows.slice(callsOfRun).filter(isCallRow));
        asked.runs.add(earlierRun);
      }
    }
    throw new Error("The step keeps asking for what the log does not have");
  }

  const recordNow = (run) =>
    asStored(shownRecord(recordOf({}, run, { get: (seq) => log.rows[seq - 1] }, heartbeat), undefined));
  const everyRun = () => [...log.earlier.values(), ...runsInState(state)];

  function commit({ pending, earlier, recorded }) {
    const content = asStored({ rows: pending.rows, state: pending.state, notices: pending.notices, earlier });
    log.commits.push(content);
    log.rows.push(...content.rows);
    log.notices.push(...content.notices);
    for (const id of pending.ids) log.ids.add(id);
    for (const [hash, seq] of pending.pointers) log.pointers.set(hash, seq);
    for (const run of content.earlier) log.earlier.set(run.id, run);
    state = content.state;
    for (const run of everyRun()) if (recorded.includes(run.id)) records.set(run.id, recordNow(run));
  }

  function write(inputs, more = {}) {
    const dispositions = [];
    const context = { now, thresholds, declaredTools: declaredTools && new Set(declaredTools), ...more };
    for (let isFull = true; isFull; ) {
      const stepped = stepOnLog(inputs.slice(dispositions.length), context);
      if (stepped.changesLog) commit(stepped);
      if (stepped.heartbeat) heartbeat = { ...stepped.heartbeat, at: now, coversUntil: now };
      dispositions.push(...stepped.dispositions);
      isFull = stepped.isFull;
    }
    const checks = openRunsOf(state).map((run) => nextCheckAt(run, { now, thresholds, heartbeat }));
    checkAt = checks.length ? Math.min(checkAt, ...checks) : Infinity;
    return dispositions;
  }

  function send(events, more?) {
    const inputs = events.map((event) => prepare(inputEvent.parse(event), { now, storeBodies: true, clean }));
    const dispositions = write(inputs, more);
    const count = (disposition) => dispositions.filter((each) => each === disposition).length;
    return { accepted: count("accepted"), duplicates: count("duplicate"), lastSeq: log.rows.length };
  }

  const ofTypes = (list, types) => list.filter(({ type }) => !types.length || types.includes(type));
  const runState = () => runStateOf(state?.run, { now, thresholds, heartbeat });
  /** The session's last run as it stands, with its open calls. */
  const run = () =>
    state?.run ? { ...recordNow(state.run), ...listOpenCalls(state.run, (seq) => log.rows[seq - 1]) } : null;

  return {
    log,
    now: () => now,
    append: (...events) => send(events),
    backfill: (...events) => send(events, { backfill: true }),
    /** Moves the clock on, and then looks at the run if that is due. */
    advance(seconds: number) {
      now += seconds * 1000;
      if (now < checkAt) return;
      checkAt = Infinity;
      write([{ body: { type: "deadline", heartbeat } }]);
    },
    rows: (...types: string[]) => ofTypes(log.rows, types).map(wholeRow),
    notifications: (...types: string[]) => ofTypes(log.notices, types),
    /** What was announced, in short. */
    told: () =>
      log.notices.map(({ type, data }) =>
        `${type} ${data.reason ?? data.from ?? data.status ?? data.class ?? ""}`.trim(),
      ),
    state: runState,
    run,
    page: () => ({ runState: runState(), run: run(), events: log.rows.map(wholeRow), nextSeq: log.rows.length }),
    /** The state of the session's last run, as the log holds it. */
    lastRunState: () => state?.run,
    /** Each run's record as of the last commit that said it had changed, oldest first. */
    records: () => [...records.values()].sort((a, b) => a.startSeq - b.startSeq),
  };
}

export type PureSession = ReturnType<typeof pureSession>;
