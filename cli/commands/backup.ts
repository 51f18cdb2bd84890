import { resolve } from "node:path";
import type { Command } from "commander";
import { homePath } from "../../recorder/home.ts";

interface Options {
  data?: string;
}

const folderOf = ({ data }: Options): string => resolve(data ?? homePath("data"));

export function register(program: Command): void {
  program
    .command("backup")
    .description("copy the local service's data and keys to one file; the service can keep running")
    .argument("<file>", "the backup to write")
    .option("--data <dir>", "the data folder (default: ~/.runfeed/data)")
    .action(async (file: string, options: Options) => {
      const { backUp } = await import("../../infra/local/backup.ts");
      await backUp(folderOf(options), resolve(file));
      console.log(
        `Backed up ${folderOf(options)} to ${resolve(file)}. It holds the service's keys, so keep it private.`,
      );
    });

  program
    .command("restore")
    .description("make a local data folder from a backup")
    .argument("<file>", "a file that `runfeed backup` wrote")
    .option("--data <dir>", "the data folder to make, which must be new or empty (default: ~/.runfeed/data)")
    .action(async (file: string, options: Options) => {
      const { restore } = await import("../../infra/local/backup.ts");
      await restore(resolve(file), folderOf(options));
      console.log(`Restored ${resolve(file)} to ${folderOf(options)}.`);
    });
}
