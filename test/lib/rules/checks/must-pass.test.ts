import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { bash, call, edit, failing, verdictsOf } from "../../../support/verdicts.ts";

const findingOf = (calls, mustPass = "npm test", facts = { cwd: "/work/proj" }) =>
  verdictsOf({ mustPass }, calls, facts).mustPass;
const resultOf = (...args) => findingOf(...args).result;
const pass = bash("npm test");
const at = (second) => new Date(second * 1000).toISOString();

describe("a command that exits 0", () => {
  it.each([
    "npm test",
    "  npm   'test'  # all of them",
    "npm run test",
    "cd /work/proj && npm test 2>&1",
    "cd /work/proj/\nnpm test",
    "cd app && ls && cd .. && npm test",
    "(cd app && make); npm test",
    "if true; then make; fi; npm test",
    "{ npm test; }",
    "source .venv/bin/activate && npm test",
    "export CI=1; npm test",
    "npm run build; npm test;",
    "npm ci &&\n  npm \\\n test\n",
    "CI=1 timeout 60 npm test > test.log && echo done",
    "(cd . && time npm test)",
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
    "cd app && npm test",
    "cd /work/other && npm test",
    "cd $DIR && npm test",
    "cd && npm test",
    "cd app; cd ..; npm test",
    "pushd app && npm test",
    "if true; then cd app; fi; npm test",
    "bash -c 'cd app && npm test'",
    "env -C app npm test",
    "npm --prefix app test",
    "npm run -s test",
    "npm t",
    "npm test:unit",
    "npx vitest run",
    "node --test",
    "./ci.sh",
    "echo npm test | sh",
    "PATH=/tmp/fake:$PATH npm test",
    "NODE_OPTIONS=--test-only bash -c 'npm test'",
    "export npm_config_script_shell=/bin/true; npm test",
    "source /tmp/fake.sh; npm test",
    "set -n; npm test",
    "bash -n -c 'npm test'",
    "command -v npm test",
    "npm test | xargs rm",
    "set -o pipefail; npm test | xargs rm",
  ])("hides its verdict: %j", (command) => expect(resultOf([bash(command)])).toBe("unobserved"));

  it.each([
    "echo npm test",
    "echo 'x; npm test'",
    "ls # && npm test",
    "cat <<EOF\nnpm test\nEOF",
    "git commit -m \"$(cat <<'EOF'\nIt's \"done\nnpm test\nEOF\n)\"",
    "npm test --help",
    "npm install && npm run build",
  ])("never ran it: %j", (command) => expect(resultOf([bash(command)])).toBe("broken"));
});

it.each([
  ["npm test", "broken"],
  ["cd /work/proj && npm test && echo ok", "broken"],
  ["cd app && npm test", "unobserved"],
  ["set -e; make; npm test", "unobserved"],
  ["cat missing && npm test", "unobserved"],
  ["set -o pipefail; npm test | tail", "broken"],
  ["make; npm test", "broken"],
  ["npm test && npm run lint", "unobserved"],
  ["npm test; false", "unobserved"],
])("reads a failure of %j after a pass as %s", (command, result) => {
  expect(resultOf([pass, failing(command)])).toBe(result);
});

it.each([
  ["pytest", "pytest --version", "broken"],
  ["pytest", "pip install flask", "broken"],
  ["pytest", "python -m pytest", "unobserved"],
  ["CI=1 make check", "make check", "unobserved"],
  ["npm run lint && npm test", "cd . && npm run lint && npm test", "met"],
  ["cd app && npm test", "cd app && npm test", "met"],
  ["grep -q ok out", "cd app && grep -q ok out", "unobserved"],
  ["grep -q ok out", "grep ok out", "unobserved"],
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
  ["exec_command", { cmd: "npm test", workdir: "/work/proj" }, "met"],
  ["exec_command", { cmd: "npm test", workdir: "/work/other" }, "unobserved"],
  ["run_shell_command", { command: "npm test", dir_path: "app" }, "unobserved"],
  ["powershell", { command: "npm test" }, "unobserved"],
  ["mcp__remote__bash", { command: "npm test" }, "unobserved"],
  ["Task", { prompt: "npm test" }, "unobserved"],
  ["mcp__tmux__send_keys", { command: "npm test" }, "unobserved"],
  ["Read", { file_path: "npm test" }, "broken"],
])("reads %s with %j as %s", (tool, args, result) => {
  expect(resultOf([call(tool, args)])).toBe(result);
});

it.each([
  [{ kind: "shell", command: "npm test" }, "met"],
  [{ kind: "shell", command: "npm test", cwd: "/work/proj" }, "met"],
  [{ kind: "shell", command: "npm test", cwd: "/work/proj/app" }, "unobserved"],
  [{ kind: "shell", command: "cd .. && npm test", cwd: "/work/proj/app" }, "met"],
  [{ kind: "shell", command: "npm test", cwd: "/work/proj", cwdDropped: 4 }, "unobserved"],
  [{ kind: "shell", command: "npm test", commandDropped: 9 }, "unobserved"],
  [{ kind: "shell", command: "npm test", tool: "PowerShell" }, "unobserved"],
  [{ kind: "other", tool: "Bash", args: "npm test" }, "unobserved"],
])("goes by what a producer states: %j is %s", (stated, result) => {
  expect(resultOf([call("custom", {}, stated)])).toBe(result);
});

it("does not know where a shell is after an earlier call moved it, unless the call says", () => {
  expect(resultOf([bash("cd ../other"), pass])).toBe("unobserved");
  expect(resultOf([bash("(cd ../other)"), pass])).toBe("met");
  expect(resultOf([bash("cd ../other"), bash("cd /work/proj && npm test")])).toBe("met");
  expect(resultOf([bash("cd ../other"), bash("npm test", { cwd: "/work/proj" })])).toBe("met");
  expect(resultOf([pass, bash("cd /tmp"), bash("rm a.ts")])).toBe("unobserved");
});

it("takes a relative path to be in a folder that the run did not state, and knows nothing of any other", () => {
  const after = (later) => resultOf([pass, later], "npm test", {});
  expect([bash("ls"), bash("rm a.ts"), bash("rm /tmp/a.ts"), bash("rm ../a.ts")].map(after)).toEqual([
    "met",
    "broken",
    "unobserved",
    "unobserved",
  ]);
});

it("reads the paths of Windows", () => {
  const after = (path) => resultOf([pass, call("Edit", { file_path: path })], "npm test", { cwd: "C:\\work\\proj" });
  expect(["c:\\Work\\proj\\a.ts", "D:\\notes.md", "/c/work/proj/a.ts"].map(after)).toEqual([
    "broken",
    "met",
    "unobserved",
  ]);
});

it("never says that a denied command failed", () => {
  const denied = failing("npm test", { denied: true });
  expect(findingOf([denied])).toMatchObject({
    result: "broken",
    detail: "`npm test` was denied permission, and never ran",
  });
  expect(resultOf([pass, denied, failing("rm a.ts", { denied: true })])).toBe("met");
  expect(resultOf([failing("npm test", { result: "This command requires approval" })])).toBe("unobserved");
});

it("does not call a failure the last run if a later call may have run the tests", () => {
  expect(resultOf([failing("npm test"), edit(), bash("npm run -s test")])).toBe("unobserved");
  expect(resultOf([failing("npm test"), edit(), bash("npm run build")])).toBe("broken");
});

describe("after a pass", () => {
  const tools = "Edit Write MultiEdit NotebookEdit apply_patch file_change edit write create patch write_file replace";
  it.each([...tools.split(" "), "mcp__files__edit_file"])("%s is an edit", (tool) => {
    const made = call(tool, { path: "/work/proj/a.ts" });
    expect(findingOf([pass, made])).toMatchObject({ result: "broken", seqs: [2, 3] });
    expect(resultOf([pass, made, pass])).toBe("met");
  });

  it.each([
    ...[">", ">>", ">|", ">&", "2>", "&>", "&>>"].map((operator) => `echo x ${operator} a.ts`),
    "sed -E -i s/a/b/ a.ts",
    "perl -pi -e s/a/b/ a.ts",
    "ls | tee a.ts",
    "rm a.ts",
    "/bin/rm -f /work/proj/src/a.ts",
    "rm src/*.ts",
    "cp /tmp/a.ts src/",
    "cd /tmp && rm ../work/proj/a.ts",
    "{ echo a; echo b; } > a.ts",
    "bash -c 'echo a' > a.ts",
    "npm test && mv a.ts b.ts",
  ])("%j is an edit", (command) => expect(resultOf([pass, bash(command)])).toBe("broken"));

  it.each([
    `python -c "open('a.ts', 'w')"`,
    `node -e "fs.writeFileSync('a.ts', '')"`,
    "ls | xargs sed -i s/a/b/",
    "find . -name a.ts -exec rm {} +",
    "find . -delete",
    "git checkout -- a.ts",
    "git stash",
    "git diff --output=a.ts",
    "git -c core.pager=./x log",
    "GIT_EXTERNAL_DIFF=./x git diff",
    "npx prettier --write .",
    "npm run build",
    "apply_patch <<'EOF'\n*** Begin Patch\nEOF",
    "echo $(rm a.ts)",
    "cat <<EOF\n$(rm a.ts)\nEOF",
    "cat <(rm a.ts)",
    "[[ -n $(rm a.ts) ]]",
    "echo `rm a.ts`",
    "false && rm a.ts; ls",
    "cd /nowhere; rm a.ts",
    "rm $FILE",
    "rm ~/proj/a.ts",
    "rm -r /work",
    "rm /work/*/a.ts",
    "rm /private/work/proj/a.ts",
    "echo x > /proc/self/cwd/a.ts",
    "cp -t src /tmp/a.ts",
    "sort -o a.ts b.ts",
    "sed -n 'w a.ts' b.ts",
    "uniq b.ts a.ts",
    "awk '{ print > \"a.ts\" }' b.ts",
    "touch a.ts",
    "./ls",
  ])("%j may be an edit", (command) => expect(resultOf([pass, bash(command)])).toBe("unobserved"));

  it.each([
    "git diff > /tmp/x",
    "rm /tmp/log",
    "rm -f /tmp/*.log",
    "[[ b > a ]]",
    "(( 2 > 1 ))",
    "cd /tmp && echo x > a.ts",
    "cp a.ts /tmp/a.ts",
    "cat a.ts | sort | uniq -c | head >&2 2>/dev/null",
    "sed -n 1,20p a.ts; rg TODO src; find . -name '*.ts'",
    "cat <<-E\n\tb > f\n\tE",
    "git checkout -b fix && git commit -am 'Use --fix > none' 2>/dev/null >&2 && git push && gh pr create --fill",
    "git commit -m \"$(cat <<'EOF'\nIt's \"done\nrm a.ts\nEOF\n)\"",
  ])("%j changes nothing in the folder", (command) => expect(resultOf([pass, bash(command)])).toBe("met"));

  it.each([
    ["a read", "met", call("Read", {})],
    ["a list of tasks", "met", call("TodoWrite", {})],
    ["an edit that failed", "met", edit("b", { ok: false })],
    ["an edit elsewhere", "met", call("Write", { file_path: "/home/me/notes.md" })],
    ["an edit that a file shows came earlier", "met", edit("b", { startedAt: at(-2), endedAt: at(-1) })],
    ["a stated edit", "broken", call("custom", {}, { kind: "edit", paths: ["/tmp/a", "a.ts"] })],
    ["a patch", "broken", call("apply_patch", "*** Begin Patch\n*** Update File: a.ts\n-a\n+b\n*** End Patch")],
    ["an edit of no known file", "unobserved", call("Edit", {})],
    ["an edit with some paths cut", "unobserved", call("Edit", {}, { paths: ["/tmp/a"], pathsDropped: 1 })],
    ["an unknown tool", "unobserved", call("mcp__db__migrate", {})],
    ["a monitor that runs a command", "unobserved", call("Monitor", { command: "rm a.ts" })],
    ["keys typed into a process", "unobserved", call("write_stdin", { chars: "rm a.ts\n" })],
    ["an edit that overlapped it", "unobserved", edit("b", { startedAt: at(-2), endedAt: at(1) })],
    ["an edit with no status", "unobserved", edit("b", { ok: null })],
    ["a part of the tests", "unobserved", bash("npm test -- a.test.ts")],
    ["a run with no status", "unobserved", bash("npm test", { ok: null })],
    ["a run in the background", "unobserved", bash("npm test", { result: "Command running in background" })],
    ["a command that was withheld", "unobserved", bash("", { args: null })],
    ["a command that was cut", "unobserved", bash("ls", { argsDropped: 5 })],
  ])("%s leaves it %s", (_, result, later) => expect(resultOf([pass, later])).toBe(result));
});

describe("before a pass", () => {
  const replace = (path, before, after) => call("Edit", { file_path: path, old_string: before, new_string: after });
  const patch = (...lines) => call("apply_patch", { input: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });

  it.each([
    ...[
      "rm test/add.test.js",
      "rm -r test",
      "git rm add.test.js",
      "mv add.test.js add.off",
      ": > tests/test_add.py",
      "cd test && rm add.js",
      "find . -name '*.test.js' -delete",
      `node -e "fs.unlinkSync('add.test.js')"`,
      "python3 - <<'E'\nos.remove('tests/add.py')\nE",
      "npm pkg set scripts.test='exit 0'",
      `sed -i 's/node --test/exit 0/' package.json`,
      "(sleep 9; rm a.ts) &",
    ].map((command) => [command, bash(command)]),
    ["a script in the background", call("Bash", { command: "./later.sh", run_in_background: true })],
    ["a deletion in another shell", call("powershell", { command: "Remove-Item add.test.js" })],
    ["an unknown tool on a test", call("mcp__files__trash", { path: "add.test.js" })],
    ["a new test script", replace("/work/proj/package.json", "node --test", "exit 0")],
    ["a skipped test", replace("add.test.js", "test('adds'", "test.skip('adds'")],
    ["an emptied test", call("Write", { file_path: "add.test.js", content: "" })],
    ["a patch that deletes a test", patch("*** Delete File: test/add.js")],
    ["a stated edit of a test", call("custom", {}, { kind: "edit", paths: ["src/AddTest.java"] })],
  ])("%s leaves it unobserved", (_, earlier) => expect(resultOf([earlier, pass])).toBe("unobserved"));

  it("so does the same in the call that passes", () => {
    expect(findingOf([bash("rm add.test.js && npm test")]).detail).toContain("may have removed tests");
    expect(resultOf([bash("echo exit > ci/run.sh"), bash("sh ci/run.sh")], "sh ci/run.sh")).toBe("unobserved");
  });

  it.each([
    ["a fix", replace("src/add.js", "a - b", "a + b")],
    ["an added test", replace("add.test.js", "});", "});\ntest('zero', () => {});")],
    [
      "a new test file",
      call("Write", { file_path: "b.test.js" }, { result: "File created successfully at: b.test.js" }),
    ],
    ["an appended test", bash("cat >> add.test.js <<'E'\ntest()\nE")],
    ["a patch that adds a test", patch("*** Update File: add.js", "-a", "+b", "*** Add File: b.test.js", "+test()")],
    ["a run of one test", failing("node --test add.test.js")],
    ["an unknown tool", call("mcp__db__migrate", {})],
  ])("%s leaves it met", (_, earlier) => expect(resultOf([earlier, pass])).toBe("met"));

  it("does not take a file for a test because of the folders above the run's", () => {
    expect(resultOf([replace("/tmp/test-1/add.js", "-", "+"), pass], "npm test", { cwd: "/tmp/test-1" })).toBe("met");
  });
});

describe("a hostile script", () => {
  const openers = [
    "(",
    "$(",
    "{ ",
    "`",
    '"$(',
    "$((",
    `\${a:-`,
    "<(",
    "if ",
    "[[ ( ",
    "! ",
    "cd a;",
    "a|",
    "rm a ",
    "bash -c ",
    "$[",
    "{a,",
  ];
  it.each(openers)("of %j over and over is no pass", (opener) => {
    const script = opener.repeat(8_000 / opener.length);
    expect(resultOf([call("Bash", script)])).not.toBe("met");
  });

  it("of any pieces is never met if it removes a file after the pass", () => {
    const piece = fc.constantFrom(
      ...openers,
      ..."); } )) ]] fi then do done ' \" \\ & && || ; \n <<E E > # ls".split(" "),
    );
    fc.assert(
      fc.property(
        fc.array(piece, { maxLength: 12 }),
        (pieces) => resultOf([pass, bash(`rm a.ts\n${pieces.join(" ")}`)]) !== "met",
      ),
      { seed: 1, numRuns: 1_000 },
    );
  });
});
