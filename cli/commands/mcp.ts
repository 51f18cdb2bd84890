import type { Command } from "commander";
import { createClient } from "../../lib/client/client.ts";
import { withoutHolding } from "../../lib/client/follow.ts";
import type { FeedReader } from "../../lib/mcp/tool.ts";
import { findConnection } from "../../recorder/connection.ts";

export function register(program: Command): void {
  program.command("mcp").description("serve the read-only MCP tools over stdio").action(serve);
}

/** Found anew for each call: an MCP host keeps this process running while the service starts, stops or moves. */
const client = (): FeedReader => createClient({ ...findConnection(), retry: { attempts: 3 } });

const reader: FeedReader = {
  timeline: (...query) => withoutHolding(client()).timeline(...query),
  event: (...query) => client().event(...query),
  sessions: (...query) => client().sessions(...query),
  notifications: (...query) => withoutHolding(client()).notifications(...query),
  runs: (...query) => client().runs(...query),
  stats: (...query) => client().stats(...query),
  search: (...query) => client().search(...query),
};

async function serve(): Promise<void> {
  const [{ serveStdio }, { createMcpServer }] = await Promise.all([
    import("@modelcontextprotocol/server/stdio"),
    import("../../lib/mcp/server.ts"),
  ]);
  serveStdio(() => createMcpServer(reader));
}
