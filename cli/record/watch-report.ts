import { plural } from "../../lib/contract/words.ts";
import type { WatchListener } from "../../recorder/routes/watch/outbox.ts";
import { terminalText } from "../terminal-text.ts";
import { describeUnknown } from "./import-report.ts";
import { warn } from "./options.ts";

/** What `watch` prints. It runs for weeks, so it says each thing once. */
export function watchReport(): WatchListener {
  const said = new Set<string>();
  const isNew = (key: string): boolean => said.size < said.add(key).size;
  const note = (line: string): void => console.log(terminalText(line));
  const problem = (where: string, what: string): void => void (isNew(`${where} ${what}`) && warn(`${where}: ${what}`));
  let isDown = false;
  return {
    problem,
    watching({ agent, path }, count) {
      const state = count === undefined ? "not there yet" : plural(count, "recent session");
      note(`Watching ${agent ? `${agent.title} in ` : ""}${path} (${state})`);
    },
    historyRead: (count) => note(`Read the history of ${plural(count, "session")}.`),
    read({ name }, where, { unknown, unreadable }) {
      const fresh = [...unknown].filter(([type]) => isNew(`type ${name} ${type}`));
      if (fresh.length > 0) problem(where, describeUnknown(fresh));
      if (unreadable > 0) problem(where, "skipped lines with no readable record");
    },
    following({ title }, { instanceId, sessionId }) {
      const line = `Following ${title}: runfeed tail -f --instance ${instanceId} --session ${sessionId}`;
      if (isNew(line)) note(line);
    },
    serviceFault(error) {
      if (error && !isDown) warn(`${error.message} Nothing is lost; trying again.`);
      if (!error && isDown) note("The service answers again.");
      isDown = error !== undefined;
    },
  };
}
