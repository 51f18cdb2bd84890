import { spawnSync } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { quietly } from "./files.ts";

const STTY_TIMEOUT_MS = 2_000;

/** Whether a terminal hands over each key as it is pressed, as a program with an interface of its own sets it to. */
export function isRawTerminal(path: string): boolean {
  const terminal = quietly(() => openSync(path, constants.O_RDONLY | constants.O_NOCTTY | constants.O_NONBLOCK));
  if (terminal === undefined) return false;
  const options = { encoding: "utf8", timeout: STTY_TIMEOUT_MS } as const;
  const { stdout } = spawnSync("stty", ["-a"], { ...options, stdio: [terminal, "pipe", "ignore"] });
  closeSync(terminal);
  return /(?:^|\s)-icanon\b/.test(stdout ?? "");
}
