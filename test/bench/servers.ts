import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { Pool } from "undici";
import { startServe } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { until } from "../support/wait.ts";

/** A light HTTP caller, so that the load costs little beside what it measures. */
function callerFor(url: string, key = "") {
  const pool = new Pool(url, { connections: 32 });
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  async function call(method: string, path: string, json?: unknown) {
    const reply = await pool.request({
      method,
      path,
      headers,
      body: json === undefined ? undefined : JSON.stringify(json),
    });
    const text = await reply.body.text();
    if (reply.statusCode >= 300) throw new Error(`${method} ${path}: ${reply.statusCode} ${text}`);
    return { text, headers: reply.headers };
  }
  return { call, json: async (...request) => JSON.parse((await call(...request)).text), close: () => pool.close() };
}

export const timelineOf = (session: string) => `/v1/instances/bench/coding/sessions/${session}/timeline`;

/** `runfeed serve` as users run it, by default on a new folder. */
export async function startRunfeed(env = {}, folder = tempFolder()) {
  const serve = await startServe({ home: folder.path, env });
  const caller = callerFor(serve.url, serve.key);
  return {
    ...caller,
    serve,
    home: folder.path,
    append: (session: string, events) => caller.call("POST", timelineOf(session), { events }),
    async close() {
      await caller.close();
      await serve.stop();
      folder.remove();
    },
  };
}

async function startScript(script: string, nodeArgs: string[] = []) {
  const folder = tempFolder();
  const path = fileURLToPath(new URL(script, import.meta.url));
  const child = spawn(process.execPath, [...nodeArgs, path, folder.path], { stdio: ["ignore", "pipe", "inherit"] });
  let output = "";
  child.stdout.on("data", (text) => {
    output = (output + text).slice(-10_000);
  });
  const [, url] = await until(() => /Listening on (\S+)\n/.exec(output), `${script} to start`);
  const caller = callerFor(url);
  return {
    ...caller,
    async close() {
      await caller.close();
      child.kill();
      await once(child, "close");
      folder.remove();
    },
  };
}

export async function startBare() {
  const bare = await startScript("bare-server.ts", ["--import", "tsx"]);
  return { ...bare, append: (session: string, events) => bare.call("POST", `/${session}`, { events }) };
}

export async function startPeer() {
  const peer = await startScript("peer/server.js");
  const created = new Set<string>();
  async function append(session: string, events) {
    if (!created.has(session)) await peer.call("PUT", `/${session}`);
    created.add(session);
    return peer.call("POST", `/${session}`, events);
  }
  return { ...peer, append };
}
