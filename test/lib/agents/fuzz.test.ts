import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { claudeHooks as hooks } from "../../../lib/agents/claude/hooks.ts";
import { CommandOutput } from "../../../lib/agents/command-output.ts";
import { IMPORT_FORMATS } from "../../../lib/agents/import-formats.ts";
import { hookEvents } from "../../../lib/capture/hooks/events.ts";
import { identifier } from "../../../lib/capture/identity.ts";
import { planTrace } from "../../../lib/capture/otlp/plan.ts";
import { readTraces } from "../../../lib/capture/otlp/spans.ts";
import { Screen } from "../../../lib/capture/screen.ts";
import { lineSplitter, objectSplitter } from "../../../lib/capture/splitters.ts";
import { capture } from "../../../lib/client/capture.ts";
import { inputEvent } from "../../../lib/contract/events.ts";
import { jsonLines } from "../../support/agents.ts";
import { SAMPLES } from "../../support/records.ts";
import { EVERY_SAMPLE } from "../../support/samples.ts";

const check = (...args) => fc.assert(fc.property(...args), { seed: 5, numRuns: 150 });
const awkward = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom("", " ", -1, 1e300, "x".repeat(600), { toString: 1 }, [null]),
);

/** `value` with one of its parts, at any depth, replaced. */
function damage(value, path, replacement) {
  const keys = typeof value === "object" && value ? Object.keys(value) : [];
  if (path.length === 0 || keys.length === 0) return replacement;
  const key = keys[path[0] % keys.length];
  return Object.assign(structuredClone(value), { [key]: damage(value[key], path.slice(1), replacement) });
}

/** Any sequence of `records`, some of them damaged. */
const mangled = (records) =>
  fc.array(
    fc
      .tuple(fc.constantFrom(...records), fc.array(fc.nat(20), { maxLength: 7 }), awkward)
      .map(([record, path, replacement]) => (path.length ? damage(record, path, replacement) : record)),
    { maxLength: 15 },
  );

const cutUp = (text, cuts) =>
  [0, ...cuts.map((cut) => cut % (text.length + 1)).sort((a, b) => a - b)].map((from, at, all) =>
    text.slice(from, all[at + 1]),
  );

function expectAcceptable(events) {
  for (const event of events)
    expect(inputEvent.safeParse(capture(event, [])).error, JSON.stringify(event)).toBeUndefined();
}

describe("whatever a producer sends", () => {
  it.each(Object.keys(EVERY_SAMPLE))("%s gives valid events, each inside a run that starts and ends", (format) => {
    check(mangled(EVERY_SAMPLE[format]), (records) => {
      const importer = IMPORT_FORMATS[format].create(1);
      const events = [...records.flatMap((record) => importer.read(record)), ...importer.end()].flatMap(
        (part) => part.events,
      );
      expectAcceptable(events.map(identifier()));
      expect(events.map(({ type }) => ({ run_start: "(", run_end: ")" })[type] ?? ".").join("")).toMatch(
        /^(\(\.*\))*$/,
      );
    });
  });

  it("a live stream gives the same events however its output is cut up", () => {
    const records = fc
      .constantFrom("claude-stream", "codex-exec", "pi")
      .chain((format) => mangled(SAMPLES[format]).map((rest) => [SAMPLES[format][0], SAMPLES[format][1], ...rest]));
    check(records, fc.array(fc.nat()), (records, cuts) => {
      const play = (pieces) => {
        const output = new CommandOutput("run", []);
        return [
          ...pieces.flatMap((piece) => output.stdout(piece)),
          ...output.drain(),
          { type: "run_end", status: "lost", ...output.ending },
        ];
      };
      const events = play(cutUp(jsonLines(records), cuts));
      expectAcceptable(events);
      expect(events).toEqual(play([jsonLines(records)]));
      expect(events.findIndex(({ type }) => type === "run_end")).toBe(events.length - 1);
    });
  });

  it("hooks give valid events, and never start a run while one is open", () => {
    const fields = {
      session_id: "s",
      prompt: "Go",
      prompt_id: "p",
      tool_name: "Bash",
      tool_use_id: "c",
      tool_input: {},
      error: "x",
      duration_ms: 1,
      background_tasks: [],
      last_assistant_message: "Done",
    };
    const names = [
      "UserPromptSubmit",
      "PreToolUse",
      "PostToolUse",
      "PostToolUseFailure",
      "Stop",
      "StopFailure",
      "PermissionRequest",
      "Interrupt",
      "SessionEnd",
    ];
    check(mangled(names.map((hook_event_name) => ({ ...fields, hook_event_name }))), (payloads) => {
      let run: unknown;
      const events = payloads.flatMap((payload, index) => {
        const input = hooks.read(payload);
        if (!input) return [];
        const step = hookEvents({ name: "claude", hooks }, input, run, `n${index}`);
        run = step.run;
        return step.events;
      });
      expectAcceptable(events);
      expect(events.map(({ type }) => ({ run_start: "(", run_end: ")" })[type] ?? "").join("")).toMatch(/^(\(\))*\(?$/);
    });
  });

  it("spans give valid events, even when they are their own ancestors", () => {
    const spans = ["invoke_agent", "execute_tool", "chat"].flatMap((stringValue) =>
      [
        ["a", ""],
        ["b", "a"],
        ["c", "d"],
        ["d", "c"],
      ].map(([spanId, parentSpanId]) => ({
        ...{
          traceId: "t",
          spanId,
          parentSpanId,
          name: "n",
          startTimeUnixNano: "1700000000000000000",
          endTimeUnixNano: 1.8e18,
          status: { code: 2 },
        },
        attributes: [
          { key: "gen_ai.operation.name", value: { stringValue } },
          { key: "gen_ai.tool.name", value: { stringValue } },
        ],
      })),
    );
    check(fc.array(mangled(spans), { maxLength: 3 }), (requests) => {
      let memo = {};
      for (const spans of requests) {
        for (const trace of readTraces({ resourceSpans: [{ scopeSpans: [{ spans }] }] }).traces) {
          const plan = planTrace(trace, memo);
          memo = plan.memo;
          expectAcceptable(plan.appends.flatMap(({ events }) => events));
        }
      }
    });
  });

  it("records come out whole, however the text is cut up", () => {
    const records = fc.array(
      fc.record({ value: fc.oneof(fc.jsonValue(), fc.constantFrom('}\\"{', "\\", "\u2028\r")) }),
    );
    check(records, fc.array(fc.nat()), (values, cuts) => {
      for (const [splitter, text] of [
        [lineSplitter(), jsonLines(values)],
        [objectSplitter(), JSON.stringify(values, null, 1)],
      ]) {
        const found = [...cutUp(text, cuts).flatMap((piece) => splitter.push(piece)), ...splitter.end()];
        expect(jsonLines(found.map((source) => JSON.parse(source)))).toBe(jsonLines(values));
      }
    });
  });

  it("every character of a burst of output is in its snapshot or counted as dropped", () => {
    check(fc.integer({ min: 1, max: 12_000 }), fc.integer({ min: 1, max: 5 }), (lines, writes) => {
      const screen = new Screen([]);
      screen.write("earlier\n");
      screen.snapshot();
      for (let write = 0; write < writes; write++) screen.write("a line\n".repeat(lines));
      const { content, contentDropped = 0 } = screen.snapshot();
      const burst = "a line\n".length * lines * writes;
      expect(contentDropped).toBe(Math.max(burst - 64_000, 0));
      expect(content.length + contentDropped).toBeGreaterThanOrEqual(burst);
    });
  });

  it("no snapshot shows part of a secret that two writes, or its own start, cut through", () => {
    const secret = "zq-9f8e7d6c5b4a3921";
    check(fc.nat(secret.length), fc.integer({ min: 7_970, max: 8_000 }), (cut, filler) => {
      const screen = new Screen([secret]);
      const shots = [
        `key ${secret.slice(0, cut)}`,
        `${secret.slice(cut)} ${"- ".repeat(2_000)}`,
        " ".repeat(filler - 4_000),
      ].map((piece) => {
        screen.write(piece);
        return screen.snapshot()?.content;
      });
      expect(shots.join()).not.toMatch(/[z\d]/);
    });
  });
});
