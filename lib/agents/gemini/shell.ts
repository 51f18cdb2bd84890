export const SHELL_TOOL = "run_shell_command";

const TAIL_CHARS = 500;
/** The lines that the shell tool adds below a command's output. Old versions add them all, and fill in `(none)`. */
const TRAILER = /(?:\n(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): .*)*$/;
const SAYS_FAILED = /\n(?:Exit Code: -?[1-9]|(?:Signal|Error): (?!\(none\)|0$))/m;

/** A result without the tags that warn the model of it. */
export const unwrapped = (result: string): string =>
  result.replace(/^<untrusted_context>\n([\s\S]*)\n<\/untrusted_context>$/, "$1");

/** Gemini CLI calls a failed command a success. `shown` is the command's own output, which may end in the same words. */
export function commandFailed(result: string, shown: string | undefined): boolean {
  const own = shown?.trim();
  const ownEnd = own && result.includes(own) ? result.indexOf(own) + own.length : 0;
  return SAYS_FAILED.test(TRAILER.exec(result.slice(ownEnd).slice(-TAIL_CHARS))?.[0] ?? "");
}

/** The stream has a command's exit code only when the command printed nothing. */
export const streamedOk = (output: string): false | null =>
  /^Command (?:exited with code: -?[1-9]|terminated by signal|failed: )/.test(output) ? false : null;
