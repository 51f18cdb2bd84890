// Which files are tests, or say how tests are run. `verify` and `mustPass` both go by these.

const TEST_FOLDER =
  /(?:^|\/)(?:tests?|specs?|e2e|cypress|testdata|__(?:tests|snapshots|mocks|fixtures)__|[^/]+[._-][Tt]ests?|[^/]*Tests?)\//;
const TEST_NAME =
  /^tests?(?:[._-]|$)|[._-](?:tests?|spec|cy|e2e|unittest)(?:-d)?\.[^/]+$|[a-z\d](?:Tests?|Spec|IT)\.\w+$|^Test[A-Z]\w*\.\w+$|\.(?:bats|feature|snap|t)$/;
/** What lies beside tests and is none: caches, notes, and the prose of a `specs` folder. */
const NOT_A_TEST = /(?:^|\/)(?:__pycache__\/|README[^/]*$|specs?\/.*\.md$)/;

const RUNNER_CONFIG = [
  /^(?:vitest|vite|jest|playwright|cypress|ava|karma|wdio|node|web-test-runner)[.-](?:[\w-]+\.)?(?:conf|config|workspace|projects|setup)\./,
  /^(?:\.mocharc|\.taprc|\.c8rc|\.nycrc|\.npmrc|\.yarnrc|\.rspec|\.coveragerc|\.?pytest\.(?:ini|toml)|phpunit\.(?:xml|dist))/,
  /^(?:conftest\.py|sitecustomize\.py|tox\.ini|noxfile\.py|bunfig\.toml|jasmine\.json|nextest\.toml|mocha\.opts)$/,
  /^(?:setupTests\.\w+|spec_helper\.rb|test_helper\.\w+|.*\.runsettings)$/,
];

/** Files that say what a program runs, by that program. Any change to one counts. */
const TASK_FILES: [program: RegExp, name: RegExp][] = [
  [/^just$/, /^\.?justfile$/i],
  [/^task$/, /^Taskfile\./i],
  [/^rake$/, /^Rakefile$/],
  [/^mvnw?$/, /^pom\.xml$/],
  [/^gradlew?$/, /\.gradle(?:\.kts)?$/],
  [/^deno$/, /^deno\.jsonc?$/],
  [/^composer$/, /^composer\.json$/],
  [/^turbo$/, /^turbo\.json$/],
  [/^nx$/, /^(?:nx|project)\.json$/],
  [/^(?:npm|pnpm|yarn)$/, /^pnpm-workspace\.yaml$/],
  [/^(?:ctest|cmake)$/, /^CMakeLists\.txt$/],
  [/^bazel(?:isk)?$/, /^(?:BUILD(?:\.bazel)?|\.bazelrc)$/],
  [/^mix$/, /^mix\.exs$/],
];

const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** A file with a test's name, wherever it is. */
export const hasTestName = (path: string): boolean => TEST_NAME.test(nameOf(path)) && !NOT_A_TEST.test(path);

export const isTestFile = (path: string): boolean =>
  hasTestName(path) || (TEST_FOLDER.test(path) && !NOT_A_TEST.test(path));

/** A file that does nothing but configure the tests. `words` are those of the commands that are run. */
export function isRunnerConfig(path: string, words: ReadonlySet<string>): boolean {
  const name = nameOf(path);
  if (RUNNER_CONFIG.some((pattern) => pattern.test(name)) || /(?:^|\/)\.cargo\/config(?:\.toml)?$/.test(path))
    return true;
  return TASK_FILES.some(([program, file]) => file.test(name) && [...words].some((word) => program.test(nameOf(word))));
}
