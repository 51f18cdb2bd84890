import { once } from "node:events";
import { realpathSync } from "node:fs";
import { connect } from "node:net";
import { WebSocket } from "ws";
import type { AgentServer, RpcPeer, ServerClient } from "../../lib/capture/hooks/prompts.ts";
import { type Json, object, parseJson } from "../../lib/capture/json.ts";

const REPLY_MS = 15_000;
/** The server is not running. One that was killed leaves its socket behind. */
const ABSENT = new Set<unknown>(["ENOENT", "ECONNREFUSED"]);

export interface ServerConnection {
  client: ServerClient;
  /** Resolves when the connection ends, with the error if the server did something unexpected. */
  closed: Promise<Error | undefined>;
  close(): void;
}

/** Connects to the server that runs an agent's sessions. Undefined if none is running, and it starts none. */
export async function connectToServer(server: AgentServer): Promise<ServerConnection | undefined> {
  let socket: WebSocket;
  try {
    // The path is a link, and can be longer than a socket's may be.
    const path = realpathSync(server.socket(process.env));
    const options = { createConnection: () => connect(path), perMessageDeflate: false, handshakeTimeout: REPLY_MS };
    socket = new WebSocket("ws://localhost/", options);
    await once(socket, "open");
  } catch (error) {
    if (ABSENT.has((error as NodeJS.ErrnoException).code)) return undefined;
    throw error;
  }

  const replies = new Map<unknown, (reply: Json) => void>();
  let lastId = 0;
  let fault: Error | undefined;
  const fail = (error: Error): void => {
    if (socket.readyState === WebSocket.OPEN) fault = error;
    socket.terminate();
  };
  const peer: RpcPeer = {
    send: (message) => socket.send(JSON.stringify(message), () => {}),
    async request(method, params) {
      const id = ++lastId;
      const timer = setTimeout(() => replies.get(id)?.({ error: { message: "no reply" } }), REPLY_MS).unref();
      const reply = new Promise<Json>((resolve) => replies.set(id, resolve));
      peer.send({ id, method, params });
      const { result, error } = await reply;
      clearTimeout(timer);
      replies.delete(id);
      if (error) throw new Error(`${method}: ${object(error).message}`);
      return object(result);
    },
  };
  const client = server.client(peer);
  socket.on("error", fail).on("message", (data) => {
    const message = object(parseJson(String(data)));
    if (message.method) client.receive(message).catch(fail);
    else replies.get(message.id)?.(message);
  });
  const closed = new Promise<Error | undefined>((resolve) =>
    socket.on("close", () => {
      for (const reply of replies.values()) reply({ error: { message: "the connection was closed" } });
      resolve(fault);
    }),
  );
  await client.start().catch((error: Error) => {
    socket.terminate();
    throw error;
  });
  return { client, closed, close: () => socket.close() };
}
