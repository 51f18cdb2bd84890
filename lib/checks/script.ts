/** A change of folder. `path` is undefined if it is not known. */
export interface Cd {
  path: string | undefined;
  /** False if the step could also run where this `cd` failed or was skipped. */
  isCertain: boolean;
}

/** One program that a script runs. A redirection of a whole group is a step with no words. */
export interface ShellStep {
  /** From the program on, without quotes, and without wrappers such as `timeout 60`. An expansion stays as written. */
  words: string[];
  /** As `NAME=value`. */
  variables: string[];
  /** The files that its output is redirected to. */
  outputs: { path: string; appends: boolean }[];
  /** The changes of folder that lead to it, in order. */
  cds: readonly Cd[];
  /** The operator before it. */
  joint: ";" | "&&" | "||" | "|";
  isNegated: boolean;
  isBackground: boolean;
  /** If the whole script exits 0, this step ran and exited 0. */
  isVouchedFor: boolean;
}

/** A shell script, as the steps that it may run, in order. */
export interface Script {
  steps: ShellStep[];
  /** The changes of folder that outlast it, in a shell that stays alive. */
  cds: readonly Cd[];
}
