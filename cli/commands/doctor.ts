import type { Command } from "commander";
import { AGENTS } from "../../lib/agents/registry.ts";
import { describeSpool } from "../../lib/client/spool-report.ts";
import { watchingPid } from "../../recorder/routes/watch/running.ts";
import { currentConnection, spoolFolder } from "../../recorder/session/spool.ts";
import { adviceFor, type Facts } from "../../recorder/setup/doctor/advice.ts";
import { examineAgent } from "../../recorder/setup/doctor/agents.ts";
import { examineService } from "../../recorder/setup/doctor/service.ts";
import { jsonLine, openOutput } from "../read/output.ts";
import { reportLines } from "../record/doctor-report.ts";

export function register(program: Command): void {
  program
    .command("doctor")
    .summary("check the service, the spool and each agent's connection")
    .description("Say which agents are here, what records them, and what to do next. It exits 1 if it finds a fault.")
    .option("--json", "print what it found as one JSON object")
    .action(doctor);
}

function examineSpool(): Facts["spool"] {
  const folder = spoolFolder();
  try {
    return { folder, ...describeSpool(folder, currentConnection()?.key) };
  } catch (error) {
    return { folder, groups: [], refusedFiles: 0, isSending: false, fault: (error as Error).message };
  }
}

async function doctor({ json = false }): Promise<void> {
  const service = await examineService(AGENTS.map(({ name }) => name));
  const agents = await Promise.all(AGENTS.map((agent) => examineAgent(agent, service.url)));
  const facts = { service, spool: examineSpool(), watchPid: watchingPid(), agents };
  const advice = adviceFor(facts);
  await openOutput()(json ? [jsonLine({ ...facts, advice })] : reportLines(facts, advice, Date.now()));
  if (advice.some(({ isFault }) => isFault)) process.exitCode = 1;
}
