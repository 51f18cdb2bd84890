import { AGENTS } from "../../../lib/agents/registry.ts";
import { describeSpool } from "../../../lib/client/spool-report.ts";
import { watchingPid } from "../../routes/watch/running.ts";
import { currentConnection, spoolFolder } from "../../session/spool.ts";
import { readInstallation } from "../installation.ts";
import type { Facts } from "./advice.ts";
import { examineAgent } from "./agents.ts";
import { examineSetup } from "./installed.ts";
import { examineService } from "./service.ts";

function examineSpool(): Facts["spool"] {
  const folder = spoolFolder();
  try {
    return { folder, ...describeSpool(folder, currentConnection()?.key) };
  } catch (error) {
    return { folder, groups: [], refusedFiles: 0, isSending: false, fault: (error as Error).message };
  }
}

export async function gatherFacts(): Promise<Facts> {
  const installation = readInstallation();
  const agents = await Promise.all(AGENTS.map((agent) => examineAgent(agent, currentConnection()?.url)));
  const instances = [
    process.env.RUNFEED_INSTANCE || undefined,
    installation?.settings.RUNFEED_INSTANCE,
    ...agents.flatMap(({ hooks }) => hooks.map(({ instance }) => instance)),
  ];
  const names = AGENTS.map(({ name }) => name);
  return {
    setup: installation && examineSetup(installation),
    service: await examineService(names, instances),
    spool: examineSpool(),
    watchPid: watchingPid(),
    agents,
  };
}
