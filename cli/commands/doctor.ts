import type { Command } from "commander";
import { adviceFor } from "../../recorder/setup/doctor/advice.ts";
import { gatherFacts } from "../../recorder/setup/doctor/facts.ts";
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

async function doctor({ json = false }): Promise<void> {
  const facts = await gatherFacts();
  const advice = adviceFor(facts);
  await openOutput()(json ? [jsonLine({ ...facts, advice })] : reportLines(facts, advice, Date.now()));
  if (advice.some(({ isFault }) => isFault)) process.exitCode = 1;
}
