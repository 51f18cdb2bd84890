import { describe, expect, it } from "vitest";
import { bash, call, edit, failing, verdictsOf } from "../../../support/verdicts.ts";

const resultOf = (calls, mustPass = "npm test") => verdictsOf({ mustPass }, calls).mustPass.result;
const pass = bash("npm test");
const at = (second) => new Date(second * 1000).toISOString();

describe("a command that exits 0", () => {
  it.each([
    "npm test",
    "  npm   'test'  # all of them",
    "npm run test",
    "cd app && npm test 2>&1",
    "npm run build; npm test;",
    "npm ci &&\n  npm \\\n test\n",
    "CI=1 timeout 60 npm test > test.log && echo done",
    "(cd app && time npm test)",
    "/bin/bash -lc 'npm test'",
    "make || true && npm test",
    "set -euo pipefail; npm test | tee test.log | tail",
    "sed -i s/a/b/ a.ts && npm test",
    "cat > a.ts <<'EOF'\nit's (new\nEOF\nnpm test",
  ])("shows a pass: %j", (command) => expect(resultOf([bash(command)])).toBe("met"));

  it.each([
    "npm test || true",
    "npm test | tail",
    "npm test 2>&1 |& tail -5",
    "npm test; echo done",
    "npm test\ntrue",
    "npm test &",
    "npm test && echo ok || echo failed",
    "true || npm test",
    "true || echo | npm test",
    "! npm test",
    "exit 0; npm test",
    "if false; then npm test; fi",
    "if false\nthen\nnpm test\nfi",
    "check() {\nnpm test\n}",
    "npm() { true; }; npm test",
    "trap 'exit 0' EXIT; npm test",
    "(npm test) | cat",
    "bash -c 'npm test || true'",
    "bash -c 'npm test' || true",
    "set -o pipefail; set +o pipefail; npm test | tail",
    "npm test -- one.test.ts",
    "docker run app npm test",
    "echo $(npm test)",
    "echo $(npm 'test')",
    "OUT=$(npm run test)",
    "docker run app npm run test",
    "npm test 'unclosed",
  ])("hides its verdict: %j", (command) => expect(resultOf([bash(command)])).toBe("unobserved"));

  it.each([
    "echo npm test",
    "echo 'x; npm test'",
    "ls # && npm test",
    "cat <<EOF\nnpm test\nEOF",
    "git commit -m \"$(cat <<'EOF'\nIt's \"done\nnpm test\nEOF\n)\"",
    "npm test:unit",
    "npm test --help",
    "bash -n -c 'npm test'",
  ])("never ran it: %j", (command) => expect(resultOf([bash(command)])).toBe("broken"));
});

it.each([
  ["npm test", "broken"],
  ["cd app && npm test && echo ok", "broken"],
  ["make; npm test", "broken"],
  ["npm test && npm run lint", "unobserved"],
  ["npm test; false", "unobserved"],
])("reads a failure of %j after a pass as %s", (command, result) => {
  expect(resultOf([pass, failing(command)])).toBe(result);
});

it.each([
  ["pytest", "pytest --version", "broken"],
  ["pytest", "pip install pytest", "broken"],
  ["pytest", "python -m pytest", "unobserved"],
  ["CI=1 make check", "make check", "unobserved"],
  ["npm run lint && npm test", "cd app && npm run lint && npm test", "met"],
  ["npm run lint && npm test", "npm run lint; npm test", "unobserved"],
  ["npm test | tail", "npm test | tail", "met"],
  ["! grep -r TODO src", "! grep -r TODO src", "met"],
  ["! grep -r TODO src", "grep -r TODO src", "unobserved"],
  ["! grep -r TODO src", "! grep -r TODO src || true", "unobserved"],
])("reads %j against %j as %s", (wanted, command, result) => {
  expect(resultOf([bash(command)], wanted)).toBe(result);
});

it.each([
  ["Bash", { command: "npm test", description: "Run it" }, "met"],
  ["bash", { command: "npm test" }, "met"],
  ["run_shell_command", { command: "npm test" }, "met"],
  ["exec_command", { cmd: "npm test", yield_time_ms: 30_000 }, "met"],
  ["shell_command", { command: "npm test" }, "met"],
  ["shell", { command: ["bash", "-lc", "npm test"] }, "met"],
  ["local_shell_call", { command: ["npm", "test"] }, "met"],
  ["command_execution", { command: '/bin/zsh -lc "npm test"' }, "met"],
  ["Bash", "npm test", "met"],
  ["Bash", { command: "npm test", run_in_background: true }, "unobserved"],
  ["run_shell_command", { command: "npm test", is_background: true }, "unobserved"],
  ["exec", 'await tools.exec_command({cmd:"npm test"})', "unobserved"],
  ["Task", { prompt: "npm test" }, "broken"],
  ["mcp__tmux__send_keys", { command: "npm test" }, "broken"],
])("reads %s with %j as %s", (tool, args, result) => {
  expect(resultOf([call(tool, args)])).toBe(result);
});

describe("after a pass", () => {
  const tools = "Edit Write MultiEdit NotebookEdit apply_patch file_change edit write patch write_file replace";
  it.each([...tools.split(" "), "mcp__files__edit_file"])("%s is an edit", (tool) => {
    expect(verdictsOf({ mustPass: "npm test" }, [pass, call(tool, {})]).mustPass).toMatchObject({
      result: "broken",
      seqs: [2, 3],
    });
    expect(resultOf([pass, call(tool, {}), pass])).toBe("met");
  });

  it.each([
    "echo x >> a.ts",
    "sed -E -i s/a/b/ a.ts",
    "perl -pi -e s/a/b/ a.ts",
    "ls | tee a.ts",
    "git checkout -- a.ts",
    "git stash",
    "rm a.ts",
    "npx prettier --write .",
    "apply_patch <<'EOF'\n*** Begin Patch\nEOF",
    "npm test && mv a.ts b.ts",
  ])("%j is an edit", (command) => expect(resultOf([pass, bash(command)])).toBe("broken"));

  it.each([
    ["a read", "met", call("Read", {})],
    ["a list of tasks", "met", call("TodoWrite", {})],
    ["an edit that failed", "met", edit("b", { ok: false })],
    ["a commit", "met", bash("git checkout -b fix && git commit -am 'Use --fix > none' 2>/dev/null >&2")],
    ["a part of the tests passing", "met", bash("npm test -- a.test.ts")],
    ["an edit that a file shows came earlier", "met", edit("b", { startedAt: at(-2), endedAt: at(-1) })],
    ["an edit that overlapped it", "unobserved", edit("b", { startedAt: at(-2), endedAt: at(1) })],
    ["an edit with no verdict", "unobserved", edit("b", { ok: null })],
    ["a part of the tests failing", "unobserved", failing("npm test -- a.test.ts")],
    ["a run with no verdict", "unobserved", bash("npm test", { ok: null })],
    [
      "a run that was sent to the background",
      "unobserved",
      bash("npm test", { result: "Command running in background" }),
    ],
    ["a command that was withheld", "unobserved", bash("", { args: null })],
    ["a command that was cut", "unobserved", bash("ls", { argsDropped: 5 })],
  ])("%s leaves it %s", (_, result, later) => expect(resultOf([pass, later])).toBe(result));
});
