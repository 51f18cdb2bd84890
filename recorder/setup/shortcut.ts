import type { HookEvent } from "../../lib/capture/hooks/input.ts";

/*
 * Starting Node takes a tenth of a second, for which the agent waits. So while a process follows the session, and no
 * stop is in force, the shell leaves the payload in the session's `Mailbox` by itself. In any doubt it goes on to
 * runfeed. Its exit code is always 0, since an agent takes another as a decision.
 */
// biome-ignore lint/suspicious/noTemplateCurlyInString: it is for the shell
const FIND = 'd=$(echo "${RUNFEED_HOME:-$HOME/.runfeed}"/followers/*.$PPID); ';
const IS_FOLLOWED = 'read -r p <"$d/pid" && kill -0 "$p" && [ ! -e "$d/stop" ]';
const POST = 'cat >"$d/$$" && mv "$d/$$" "$d/$$.payload"';
const DISCARD = "cat >/dev/null";
const END = "exit 0; fi 2>/dev/null; ";

/** The session's file has all that a hook on a call says, so its payload is not needed. */
export const withShortcut = (role: HookEvent["role"], command: string): string =>
  `${FIND}if ${IS_FOLLOWED}; then ${role === "call" ? DISCARD : POST}; ${END}${command}`;

export const withoutShortcut = (command: string): string =>
  command.startsWith(FIND) ? command.slice(command.indexOf(END) + END.length) : command;
