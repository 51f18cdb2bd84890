/** Claude Code logs these as the user's messages, though no model is asked. */
const LOCAL_ECHO = /^<(?:local-command-(?:stdout|stderr|caveat)|bash-(?:input|stdout|stderr))>/;

export const isLocalEcho = (said: string): boolean => LOCAL_ECHO.test(said);

/** Claude Code logs this note as the user's message after a prompt that a hook refused. */
export const isHookStop = (said: string): boolean => said.startsWith("Operation stopped by hook:");

/** The message with which finished background work wakes the agent. */
export const isWakeUp = (said: string): boolean => said.startsWith("<task-notification>");

/** The background tasks that a wake-up tells of. */
export const finishedTasks = (said: string): string[] =>
  [...said.matchAll(/<task-id>([^<]+)<\/task-id>/g)].flatMap(([, id]) => id ?? []);

function tagged(said: string, tag: string): string | undefined {
  const start = said.indexOf(`<${tag}>`);
  const end = said.lastIndexOf(`</${tag}>`);
  return start < 0 || end < start ? undefined : said.slice(start + tag.length + 2, end).trim();
}

/** A slash command as it was typed, which is how a hook reports it. */
export function slashCommand(said: string): string | undefined {
  const name = said.startsWith("<command-") ? tagged(said, "command-name") : undefined;
  return name && `${name} ${tagged(said, "command-args") ?? ""}`.trim();
}
