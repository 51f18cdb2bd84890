// A pass says little if the run first took tests away, or changed what the command runs.
import { isRunnerConfig, isTestFile } from "../../contract/test-files.ts";
import type { ShellStep } from "../script.ts";
import type { FileWrite } from "./writes.ts";

/** These hold other things besides a runner's settings, but a call does not show which part it changed. */
const SHARED_SETTINGS = /(?:^|\/)(?:package\.json|(?:GNU)?[Mm]akefile|pyproject\.toml|setup\.cfg|Cargo\.toml)$/;
const LOG_FILE = /\.(?:log|txt|out)$/;
/** Commands that edit whichever files their arguments or their input name, as opposed to running those files. */
const SCRIPTED_EDIT =
  /^(?:(?:python[\d.]*|node|perl|ruby|php|bun|deno)(?: -\S+)* (?:-[a-z]*[cepr]|--eval|eval|-)(?: |$)|(?:python[\d.]*|node|(?:ba|z)?sh)$|(?:xargs|find|sed|awk|ed|git|rm|mv|cp|ln|dd|truncate|chmod|patch|apply_patch|eval|sudo)(?: |$))/;
const EDITS_SCRIPTS = /^(?:npm|pnpm|yarn) (?:pkg (?:set|delete)|set-script|(?:config )?set)\b/;

export const isLogFile = (path: string | undefined): boolean => LOG_FILE.test(path ?? "");

/** Whether a file says what the wanted command runs: a runner's settings, or a script that the command names. */
const isSettings = (path: string, wanted: readonly ShellStep[]): boolean =>
  SHARED_SETTINGS.test(path) ||
  isRunnerConfig(path, new Set(wanted.flatMap(({ words }) => words))) ||
  wanted.some(({ words }) =>
    words.some((word) => /\.sh$|^\.\/\w/.test(word) && `/${path}`.endsWith(word.replace(/^(?:\.\/)?/, "/"))),
  );

/** `path` is the file's path from the run's folder, so that the names of the folders above it do not count. */
export const weakensTests = ({ onlyAdds }: FileWrite, path: string, wanted: readonly ShellStep[]): boolean =>
  isSettings(path, wanted) || (!onlyAdds && (isTestFile(path) || isTestFile(`${path}/`)) && !isLogFile(path));

/** Whether a text names a test file or a runner's settings. */
export const namesTests = (text: string, wanted: readonly ShellStep[]): boolean =>
  (text.match(/[\w./-]+/g) ?? []).some((path) => weakensTests({ path, onlyAdds: false }, path, wanted));

/** For a step whose files are not known. A pipe or a here-document can name them, so `areNamed` is of its whole call. */
export function mayWeakenTests({ words }: ShellStep, areNamed: boolean): boolean {
  const line = words.join(" ");
  return EDITS_SCRIPTS.test(line) || (areNamed && SCRIPTED_EDIT.test(line));
}
