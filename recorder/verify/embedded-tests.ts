// Tests, and their settings, that share a file with other things.
import { posix } from "node:path";

/** In files that hold other things too, the headings of the sections that configure a test runner. */
const RUNNER_SECTIONS: Record<string, RegExp> = {
  "pyproject.toml": /^\[+\s*tool\s*(?:\]|\.(?:pytest|tox|coverage|poe|taskipy|pdm\.scripts|hatch\.envs))/,
  "setup.cfg": /^\[(?:tool:pytest|tox:|testenv|coverage:|aliases)/,
  "Cargo.toml": /^\[+\s*(?:test|lib|bin|workspace|features|profile\.test)\s*\]/,
};

/** For a file that holds a runner's config among other things, a function that gives just that part of its text. */
export function runnerSectionsOf(path: string): ((text: string) => string) | undefined {
  const name = posix.basename(path);
  if (!Object.hasOwn(RUNNER_SECTIONS, name)) return undefined;
  return (text) =>
    text
      .split(/^\s*(?=\[)/m)
      .filter((section) => RUNNER_SECTIONS[name]?.test(section) || /^\s*(?:autotests\b|tool\.)/m.test(section))
      .map((section) => section.trim())
      .join("\n");
}

/** Rust keeps its unit tests in the file that they test. */
export const activeRustTests = (text: string): number =>
  (text.match(/^\s*#\[(?:\w+::)*test\b/gm)?.length ?? 0) - (text.match(/^\s*#\[ignore\b/gm)?.length ?? 0);
