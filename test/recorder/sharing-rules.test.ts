import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import * as z from "zod";
import { inputEvent } from "../../lib/contract/events.ts";
import { levelOf } from "../../recorder/sharing/level.ts";
import { placeOf, realPath, Tracer } from "../../recorder/sharing/origin.ts";
import { withhold } from "../../recorder/sharing/withhold.ts";
import { useFolders } from "../support/sessions.ts";

const newFolder = useFolders();
const rule = (scope, more = {}) => ({ ...scope, service: "s", addedAt: 100, ...more });
const at = (path, repo?) => ({ paths: path ? [path] : [], given: path, repo });
const [ACME, ALL, META] = [{ folder: "/h/acme" }, {}, { metadata: true }];

describe("how much of a run may leave", () => {
  it.each([
    ["no rule", [], [at("/h/acme")], {}, "none"],
    ["its folder", [rule(ACME)], [at("/h/acme")], {}, "all"],
    ["below its folder", [rule(ACME)], [at("/h/acme/app")], {}, "all"],
    ["a folder whose name only begins the same", [rule(ACME)], [at("/h/acme-old")], {}, "none"],
    ["the root folder", [rule({ folder: "/" })], [at("/h")], {}, "all"],
    ["a repository pattern", [rule({ repos: "acme/*" })], [at("/x", "Acme/app")], {}, "all"],
    ["another owner's repository", [rule({ repos: "acme/*" })], [at("/x", "acme-old/app")], {}, "none"],
    ["an unknown folder", [rule(ACME), rule({ repos: "*/*" })], [at(undefined)], {}, "none"],
    ["an unknown folder under --all", [rule(ALL)], [at(undefined)], {}, "all"],
    ["a turn from before the rule", [rule(ACME)], [at("/h/acme")], { at: 99 }, "none"],
    ["the same with --since", [rule(ACME)], [at("/h/acme")], { at: 99, since: 50 }, "all"],
    ["a turn from before --since", [rule(ACME)], [at("/h/acme")], { at: 40, since: 50 }, "none"],
    ["an exclusion", [rule(ALL)], [at("/h/acme/secret/x")], {}, "none"],
    ["an exclusion, in a named folder", [], [at("/h/acme/secret")], { choice: "folder" }, "none"],
    ["an exclusion, under run", [], [at("/h/acme/secret")], { choice: "named" }, "all"],
    ["metadata", [rule(ACME, META)], [at("/h/acme")], {}, "metadata"],
    [
      "metadata, for an old turn under run",
      [rule(ACME, META)],
      [at("/h/acme")],
      { choice: "named", at: 0 },
      "metadata",
    ],
    ["metadata inside a shared folder", [rule(ALL), rule(ACME, META)], [at("/h/acme")], {}, "metadata"],
    ["a folder shared inside metadata", [rule(ALL, META), rule(ACME)], [at("/h/acme")], {}, "all"],
    ["metadata by repository", [rule({ repos: "a/b" }, META), rule(ACME)], [at("/h/acme", "a/b")], {}, "metadata"],
    ["a move out of the shared folder", [rule(ACME)], [at("/h/acme"), at("/h/own")], {}, "metadata"],
    ["a move into it", [rule(ACME)], [at("/h/own"), at("/h/acme")], {}, "none"],
  ])("%s", (_name, shares, places, more, level) => {
    const policy = { needsRule: true, shares, exclusions: [{ folder: "/h/acme/secret" }] };
    expect(levelOf({ choice: "automatic", at: 200, places, ...more }, policy)).toBe(level);
  });

  it("goes by where links and worktrees lead", () => {
    const { path, append } = newFolder();
    const root = realPath(path);
    append("acme/.git/HEAD", "ref: refs/heads/main\n");
    append("acme/.git/worktrees/fix/HEAD", "ref: refs/heads/fix\n");
    append("acme/.git/worktrees/fix/commondir", "../..\n");
    append("trees/fix/.git", `gitdir: ${root}/acme/.git/worktrees/fix\n`);
    mkdirSync(join(root, "own"));
    symlinkSync(join(root, "own"), join(root, "acme/out"));
    symlinkSync(join(root, "acme"), join(root, "in"));
    const levels = (shares, exclusions) =>
      ["trees/fix/src", "acme/.claude/worktrees/gone", "in/src", "acme/out"].map((folder) =>
        levelOf(
          { choice: "automatic", at: 200, places: [placeOf(join(root, folder))] },
          { needsRule: true, shares, exclusions },
        ),
      );
    const acme = { folder: join(root, "acme") };
    expect(levels([rule(acme)], [])).toEqual(["all", "all", "all", "none"]);
    expect(levels([rule(ALL)], [acme])).toEqual(["none", "none", "none", "none"]);
  });

  it("remembers each folder that a run has worked in, until the next run", () => {
    const tracer = new Tracer();
    const folders = (event) => tracer.trace(event).origin.places.map(({ given }) => given);
    expect([
      folders({ type: "run_start", runId: "a", cwd: "/a" }),
      folders({ type: "tool_start", runId: "a", cwd: "/b" }),
      folders({ type: "chat_assistant", folder: "/c" }),
      folders({ type: "run_start", runId: "b", cwd: "/a" }),
      folders({ type: "run_end", runId: "a" }),
    ]).toEqual([["/a"], ["/a", "/b"], ["/a", "/b", "/c"], ["/a"], ["/a", "/b", "/c"]]);
  });
});

describe("an event with its text withheld", () => {
  /** The only fields whose strings may go. Any other field, today's or a new one, carries a mark that must not. */
  const NAMES = new Set("id runId source callId parentCallId tool labels models usage controlId token".split(" "));
  const BODIES = new Set([
    "args",
    "result",
    "command",
    "paths",
    "tool_start.cwd",
    "tool_call.cwd",
    "terminal.content",
    "waiting.detail",
  ]);

  /** Values for a JSON schema, with `mark` as every string that can be free text. */
  function valuesOf(schema, mark) {
    if (schema.const !== undefined) return fc.constant(schema.const);
    if (schema.enum) return fc.constantFrom(...schema.enum);
    const options =
      schema.anyOf ?? schema.oneOf ?? (Array.isArray(schema.type) && schema.type.map((type) => ({ ...schema, type })));
    if (options) return fc.oneof(...options.filter(({ type }) => type !== "null").map((each) => valuesOf(each, mark)));
    if (schema.type === "array") return fc.array(valuesOf(schema.items, mark), { minLength: 1, maxLength: 2 });
    if (schema.type === "boolean") return fc.boolean();
    if (schema.type === "integer" || schema.type === "number") return fc.integer({ min: 1, max: 9 });
    if (schema.properties) {
      return fc.record(
        Object.fromEntries(Object.entries(schema.properties).map(([name, each]) => [name, valuesOf(each, mark)])),
      );
    }
    if (schema.type === "object")
      return valuesOf(schema.additionalProperties, mark).map((value) => ({ [mark]: value }));
    if (schema.pattern?.includes("0-9a-f")) return fc.constant("a".repeat(64));
    if (schema.pattern?.includes("pull")) return fc.constant(`https://example.test/${mark}/app/pull/1`);
    return schema.type === "string" ? fc.constant(mark) : fc.constantFrom(mark, { nested: [mark] });
  }

  const TIMES = new Set(["at", "until", "resetsAt", "startedAt", "endedAt"]);
  const events = fc.oneof(
    ...inputEvent.options.map((option) => {
      const { properties } = z.toJSONSchema(option, { io: "input", unrepresentable: "any" });
      const fields = Object.entries(properties).map(([name, schema]) => [
        name,
        TIMES.has(name) ? fc.constant(1_800_000_000_000) : valuesOf(schema, NAMES.has(name) ? "name" : `MARK_${name}_`),
      ]);
      return fc.record({ ...Object.fromEntries(fields), novelty: fc.constant("MARK_novelty_") });
    }),
  );
  const marksIn = (event) =>
    [...new Set([...JSON.stringify(event).matchAll(/MARK_([a-zA-Z]+)_/g)].map(([, name]) => name))].sort();

  it("has none in any field, and is still a valid event with its facts", () => {
    const property = fc.property(events, (event) => {
      const sent = withhold(event, "text");
      expect(marksIn(sent)).toEqual([]);
      if (inputEvent.safeParse(event).success) expect(inputEvent.safeParse(sent).error).toBeUndefined();
      for (const field of ["type", "runId", "at", "tool", "ok", "status", "labels", "models", "class"]) {
        expect(sent[field]).toEqual(event[field]);
      }
    });
    fc.assert(property, { seed: 22, numRuns: 400 });
  });

  it("loses only its bodies, and fields that the contract lacks, where the service withholds those", () => {
    const property = fc.property(events, (event) => {
      const isKept = (name) => name !== "novelty" && !BODIES.has(name) && !BODIES.has(`${event.type}.${name}`);
      expect(marksIn(withhold(event, "bodies"))).toEqual(marksIn(event).filter(isKept));
    });
    fc.assert(property, { seed: 22, numRuns: 400 });
  });

  it("keeps what the service would have read from the text", () => {
    const error = { type: "engine_error", message: "You've hit your weekly limit" };
    expect(withhold(error, "text")).toMatchObject({ class: "usage_limit", message: "[withheld]" });
    expect(withhold({ type: "outcome", content: "stuck — no access" }, "text")).toEqual({
      type: "outcome",
      content: "failed",
    });
  });
});
