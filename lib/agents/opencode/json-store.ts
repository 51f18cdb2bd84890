import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { isObject, type Json, object } from "../../capture/json.ts";
import { parseRecord } from "../../capture/records.ts";
import { namesIn, statIfThere } from "../../capture/sessions/json-lines.ts";
import type { Found, RecordSource, SessionRef } from "../../capture/sessions/store.ts";

/** Before version 1.2, each session, message and part is a file: `storage/<kind>/<owner's id>/<id>.json`. */
export const STORE_FILE =
  /(?:^|[\\/])storage[\\/](session|message|part)[\\/][^\\/]+[\\/](?:ses|msg|prt)_[^\\/]+\.json$/;

/** Undefined for a file that is being written, or has been removed. */
function readJson(path: string): Json | undefined {
  const record = statIfThere(path)?.isFile() && parseRecord(readFileSync(path, "utf8"));
  return isObject(record) ? record : undefined;
}

const filesIn = (folder: string): string[] =>
  namesIn(folder)
    .filter((name) => name.endsWith(".json"))
    .map((name) => join(folder, name));

const folderOf = (sessionFile: string, kind: string, owner: string): string =>
  join(sessionFile, "..", "..", "..", kind, basename(owner, ".json"));

/** A session's file stands for its messages and parts too, so theirs hold no session. */
export function storedSessions(path: string, since: number): Found[] {
  if (STORE_FILE.exec(path)?.[1] !== "session") return [];
  const times = [path, folderOf(path, "message", path)].map((each) => statIfThere(each)?.mtimeMs ?? -1);
  const modifiedAt = Math.floor(Math.max(...times));
  const session = modifiedAt >= since ? readJson(path) : undefined;
  return session && !session.parentID ? [{ path, id: basename(path, ".json"), modifiedAt }] : [];
}

export const storedSubagent = ({ path }: SessionRef, id: string): SessionRef => ({
  path: join(path, "..", `${basename(id)}.json`),
  id,
});

/** Gives a session as `opencode export` would, from after its last complete reply. */
export function storedSession({ path }: SessionRef): RecordSource {
  let from = "";
  return {
    read() {
      const info = readJson(path);
      if (!info) return [];
      const messages: Json[] = [];
      for (const file of filesIn(folderOf(path, "message", path)).filter((each) => each > from)) {
        // The message is read before its parts, so that a complete one is never seen without all of them.
        const message = readJson(file);
        if (!message) continue;
        const parts = filesIn(folderOf(path, "part", file)).flatMap((each) => readJson(each) ?? []);
        messages.push({ info: message, parts, file });
      }
      from = String(messages.findLast(({ info }) => object(object(info).time).completed)?.file ?? from);
      return [{ info, messages }];
    },
  };
}
