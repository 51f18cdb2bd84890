import { expect, it } from "vitest";
import { parseShell } from "../../../../lib/rules/checks/shell-syntax.ts";

it.each([
  [`a'b c'"d e"\\ f`, ["ab cd e f"]],
  [`a '' "\\"\\$\\n" '\\'`, ["a", "", '"$\\n', "\\"]],
  ["a b\\\nc \\\n d#e #f", ["a", "bc", "d#e"]],
  ["a $b $(c 'd; e' (f)) `g | h`", ["a", "$b", "$(c 'd; e' (f))", "`g | h`"]],
  ["a 2 >&2 '2'>&2 12>&2 2>&1 2", ["a", "2", "2", "12", "2"]],
  ["é\t日本\r", ["é", "日本"]],
])("splits %j into words", (script, words) => {
  expect(parseShell(script)).toMatchObject([{ words }]);
});

it.each([
  ...[">", ">>", ">|", ">&", "2>", "&>", "&>>"].map((operator) => [`${operator} f`, true]),
  ...["< f", "<<< f", "<&3", ">&2", ">&-", "&>/dev/null", "<<-E\n\tb > f\n\tE"].map((script) => [script, false]),
])("knows whether %j writes a file", (redirection, writes) => {
  expect(parseShell(`a ${redirection}\nz`)).toMatchObject([{ words: ["a"], writes, joint: ";" }, { words: ["z"] }]);
});

it("gives each command what follows it", () => {
  const joints = parseShell("a&&b||c|d|&e&(f;g)&&\nh\n").map(({ joint }) => joint);
  expect(joints).toEqual(["&&", "||", "|", "|", "&", "&&", ";"]);
});

it.each(["'a", '"a\\"', "`a", "$(a", "a\\", "(a", "a)", `${"(".repeat(9)}a${")".repeat(9)}`])(
  "cannot read %j",
  (script) => expect(parseShell(script)).toBeUndefined(),
);
