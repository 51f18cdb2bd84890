import { rmSync } from "node:fs";
import type { Agent } from "../../../lib/agents/agent.ts";
import type { AgentServer, ServerClient } from "../../../lib/capture/hooks/prompts.ts";
import { homePath } from "../../home.ts";
import { quietly, readStamped, writeStamped } from "../../system/files.ts";

const RETRY_MS = 1_000;
const RETRY_AFTER_FAULT_MS = 30_000;

const problemFile = (agent: string): string => homePath("watch", "servers", `${agent}.json`);

/** Why `watch` could not use the agent's server when it last tried, as a sentence. */
export const serverProblem = (agent: string): string | undefined =>
  readStamped<{ problem: string }>(problemFile(agent))?.problem;

/** One connection to each agent's server, made when a session first needs it. Recording never waits for one. */
export class AgentServers {
  readonly #clients = new Map<Agent, ServerClient>();
  readonly #retryAt = new Map<Agent, number>();

  constructor(private readonly onProblem: (where: string, what: string) => void) {}

  /** Undefined while there is no connection. */
  clientOf(agent: Agent): ServerClient | undefined {
    const server = agent.prompts?.server;
    if (server && Date.now() >= (this.#retryAt.get(agent) ?? 0)) void this.#stayConnected(agent, server);
    return this.#clients.get(agent);
  }

  async #stayConnected(agent: Agent, server: AgentServer): Promise<void> {
    this.#retryAt.set(agent, Infinity);
    const fault = await this.#connect(agent, server).catch((error: Error) => error);
    this.#clients.delete(agent);
    this.#retryAt.set(agent, Date.now() + (fault ? RETRY_AFTER_FAULT_MS : RETRY_MS));
    if (!fault) return;
    const problem = `${agent.title}'s server is not as expected (${fault.message}). Its runs are recorded, and its prompts are not reported.`;
    quietly(() => writeStamped(problemFile(agent.name), { problem }));
    this.onProblem(server.socket(process.env), problem);
  }

  async #connect(agent: Agent, server: AgentServer): Promise<Error | undefined> {
    const { connectToServer } = await import("../../system/agent-server.ts");
    const connection = await connectToServer(server);
    if (!connection) return undefined;
    rmSync(problemFile(agent.name), { force: true });
    this.#clients.set(agent, connection.client);
    return connection.closed;
  }
}
