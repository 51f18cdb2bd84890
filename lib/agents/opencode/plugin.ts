import { homedir } from "node:os";
import { join } from "node:path";
import type { AgentPlugin } from "../../capture/hooks/prompts.ts";

/** It runs inside OpenCode, so it imports nothing of runfeed's, and no fault of its own may reach the agent. */
const BODY = `
const LOOK_MS = 250;

export const Runfeed = async ({ client }) => {
  /** The open questions of each session that is at work. A subagent's are kept with its launcher's. */
  const sessions = new Map();
  const roots = new Map();
  const fileOf = (session, extension) => join(FOLDER, encodeURIComponent(session) + "." + extension);

  function write(path, content) {
    mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
    writeFileSync(path + ".tmp", JSON.stringify({ version: 1, ...content }), { mode: 0o600 });
    renameSync(path + ".tmp", path);
  }

  async function rootOf(id) {
    if (!roots.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID;
      roots.set(id, parent ? await rootOf(parent) : id);
    }
    return roots.get(id);
  }

  function detailOf(type, { permission, metadata, patterns = [], questions = [] }) {
    if (type === "question.asked") return ["OpenCode asks:", ...questions.map(({ question }) => question)].join(" ");
    return "OpenCode needs permission to use " + permission + ": " + (metadata?.command ?? patterns.join(", "));
  }

  async function note({ type, properties }) {
    const { sessionID, id: key, requestID, status } = properties;
    const root = await rootOf(sessionID);
    const isIdle = status?.type === "idle";
    if (isIdle && root === sessionID) {
      sessions.delete(root);
      return rmSync(fileOf(root, "json"), { force: true });
    }
    if (!sessions.has(root) && (isIdle || requestID)) return;
    const isOver = (question) => question.key === requestID || (isIdle && question.sessionID === sessionID);
    const questions = (sessions.get(root) ?? []).filter((question) => !isOver(question));
    if (type.endsWith(".asked")) {
      const isAnswerable = type === "permission.asked";
      questions.push({ key, sessionID, at: Date.now(), detail: detailOf(type, properties), isAnswerable });
    }
    sessions.set(root, questions);
    write(fileOf(root, "json"), { pid: process.pid, actions: ACTIONS, questions });
  }

  async function act(root, { action, key }) {
    if (action === "stop") return client.session.abort({ path: { id: root } });
    const question = sessions.get(root)?.find((each) => each.key === key && each.isAnswerable);
    const response = { allow: "once", deny: "reject" }[action];
    if (!question || !response) return undefined;
    const path = { id: question.sessionID, permissionID: key };
    return client.postSessionIdPermissionsPermissionId({ path, body: { response } });
  }

  async function takeRequest(root) {
    const request = JSON.parse(readFileSync(fileOf(root, "request"), "utf8"));
    unlinkSync(fileOf(root, "request"));
    const reply = await act(root, request).catch(() => undefined);
    write(fileOf(root, "result"), { id: request.id, isDone: reply !== undefined && !reply.error });
  }

  const takeRequests = () => sessions.forEach((_, root) => takeRequest(root).catch(() => {}));
  if (ACTIONS.length > 0) setInterval(takeRequests, LOOK_MS).unref();

  // In order, since an answer can come while its question's session is still being looked up.
  let noted = Promise.resolve();
  return {
    async event({ event }) {
      if (!/^(permission|question)\\.(asked|replied|rejected)$|^session\\.status$/.test(event.type)) return;
      noted = noted.then(() => note(event)).catch(() => {});
    },
  };
};
`;

export const opencodePlugin: AgentPlugin = {
  path: (env) =>
    join(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), ".config"), "opencode", "plugins", "runfeed.js"),
  source: ({ folder, allowControl }) =>
    [
      "// It tells `runfeed watch` of OpenCode's prompts.",
      'import { mkdirSync, readFileSync, renameSync, rmSync, unlinkSync, writeFileSync } from "node:fs";',
      'import { join } from "node:path";',
      "",
      `const FOLDER = ${JSON.stringify(folder)};`,
      `const ACTIONS = ${JSON.stringify(allowControl ? ["stop", "allow", "deny"] : [])};${BODY}`,
    ].join("\n"),
};
