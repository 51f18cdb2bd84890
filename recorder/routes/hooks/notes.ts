import { randomUUID } from "node:crypto";
import { unlinkSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Asked } from "../../../lib/capture/hooks/input.ts";
import type { OpenQuestion } from "../../../lib/capture/hooks/prompts.ts";
import { toResourceId } from "../../../lib/capture/identity.ts";
import type { ControlAction } from "../../../lib/contract/checks.ts";
import { homePath } from "../../home.ts";
import { quietly, readStamped, removeOld, writeStamped } from "../../system/files.ts";
import { waitFor } from "../../system/signals.ts";

const KEEP_MS = 7 * 86_400_000;
const PICK_UP_MS = 10_000;

/** Where an agent's hook or plugin leaves its questions for `watch`. */
export const questionsFolder = (agent: string): string => homePath("questions", agent);

export interface NotedQuestion extends OpenQuestion {
  at: number;
  /** The shell command that it is about. */
  command?: string;
}

/** What a hook or a plugin says of one session. Plugins write this format too. */
export interface Note {
  questions: NotedQuestion[];
  /** The process of a plugin, which takes a question out when it is answered. A hook cannot. */
  pid?: number;
  /** The requests that the plugin takes. */
  actions?: ControlAction[];
}

const fileOf = (agent: string, session: string, extension: string): string =>
  join(questionsFolder(agent), `${encodeURIComponent(toResourceId(session))}.${extension}`);

const remove = (path: string): boolean => quietly(() => unlinkSync(path) ?? true) ?? false;

export const readNote = (agent: string, session: string): Note | undefined =>
  readStamped(fileOf(agent, session, "json"));

/** Unless a newer one has replaced it. */
export const removeNote = (agent: string, session: string, note: Note): boolean =>
  isDeepStrictEqual(readNote(agent, session), note) && remove(fileOf(agent, session, "json"));

/** For a hook. The agent shows one question at a time, so this one replaces the last. */
export function noteQuestion(agent: string, session: string, { detail, command, at = Date.now() }: Asked): void {
  const note: Note = { questions: [{ key: randomUUID(), at, detail, command }] };
  writeStamped(fileOf(agent, session, "json"), note);
  removeOld(questionsFolder(agent), KEEP_MS);
}

/** Whether the session's plugin did as asked. A request that it does not take in time is withdrawn. */
export async function askPlugin(agent: string, session: string, action: ControlAction, key?: string): Promise<boolean> {
  const [request, result] = [fileOf(agent, session, "request"), fileOf(agent, session, "result")];
  const id = randomUUID();
  const reply = (): { id: string; isDone: boolean } | undefined => readStamped(result);
  writeStamped(request, { id, action, key });
  await waitFor(() => reply()?.id === id, PICK_UP_MS);
  remove(request);
  const isDone = reply()?.id === id && reply()?.isDone === true;
  remove(result);
  return isDone;
}
