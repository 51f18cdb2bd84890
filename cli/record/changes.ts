import type { Change } from "../../recorder/setup/change.ts";
import { terminalText } from "../terminal-text.ts";
import { warn } from "./options.ts";

export const say = (line: string): void => console.log(terminalText(line));

/** For undoing, where one failure must not keep the rest in place. Returns whether all went well. */
export async function applyEach(changes: Change[]): Promise<boolean> {
  for (const change of changes) {
    try {
      await change.apply();
    } catch (error) {
      warn((error as Error).message);
      process.exitCode = 1;
    }
  }
  return !process.exitCode;
}
