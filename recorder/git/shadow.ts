import { appendFile, copyFile, mkdir, readdir, readFile, stat, utimes, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { configOf, git, plainEnvironment, type Repository } from "./repository.ts";

/** The settings that decide what counts as a change. None of them names a program. */
const COPIED_SETTINGS = [
  "core.autocrlf",
  "core.eol",
  "core.filemode",
  "core.ignorecase",
  "core.precomposeunicode",
  "core.symlinks",
  "extensions.objectformat",
];

export interface ShadowCall {
  signal: AbortSignal;
  /** The name of an index in the shadow. */
  index?: string;
  input?: string;
}

/** The content of a regular file, or nothing. A setting could name a device that never ends. */
export async function readIfFile(path: string): Promise<Buffer> {
  const info = await stat(path).catch(() => undefined);
  return info?.isFile() ? readFile(path) : Buffer.alloc(0);
}

/**
 * A git folder of our own, over the user's working tree. git reads its config in place of the repository's and the
 * user's, so no hook, filter, monitor or diff driver is defined, and all that git writes goes into it.
 */
export class Shadow {
  private constructor(
    readonly repository: Repository,
    readonly folder: string,
  ) {}

  static async create(repository: Repository, folder: string, signal: AbortSignal): Promise<Shadow> {
    const config = await configOf(repository, signal);
    for (const name of ["objects/pack", "refs", "info"]) await mkdir(join(folder, name), { recursive: true });
    const settings = COPIED_SETTINGS.flatMap((name) => {
      const value = config.get(name) ?? "";
      return /^\w+$/.test(value) ? `[${name.replace(".", "]\n")} = ${value}\n` : [];
    });
    const own = "[core]\nrepositoryformatversion = 1\ncompression = 1\nsafecrlf = false\n";
    await writeFile(join(folder, "config"), own + settings.join(""));
    await writeFile(join(folder, "HEAD"), "ref: refs/heads/none\n");

    // These are copied once, so a run cannot hide a file by adding to them.
    const userFolder = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git");
    for (const [name, setting, usual] of [
      ["exclude", "core.excludesfile", "ignore"],
      ["attributes", "core.attributesfile", "attributes"],
    ] as const) {
      const users = config.get(setting)?.replace(/^~(?=\/)/, homedir) ?? join(userFolder, usual);
      for (const source of [resolve(repository.top, users), join(repository.commonDir, "info", name)]) {
        await appendFile(join(folder, "info", name), Buffer.concat([await readIfFile(source), Buffer.from("\n")]));
      }
    }
    return new Shadow(repository, folder);
  }

  /** Copies the repository's index as it is now. A repository with no index yet leaves an empty one. */
  async copyIndex(name: string): Promise<void> {
    const { gitDir } = this.repository;
    const info = await stat(join(gitDir, "index")).catch(() => undefined);
    if (!info?.isFile()) return;
    await copyFile(join(gitDir, "index"), join(this.folder, name));
    // git reads a file again if it is no older than the index, since its size and time prove nothing then.
    const seconds = Math.floor(info.mtimeMs / 1000);
    await utimes(join(this.folder, name), seconds, seconds);
    for (const shared of await readdir(gitDir)) {
      if (shared.startsWith("sharedindex.")) await copyFile(join(gitDir, shared), join(this.folder, shared));
    }
  }

  /** Runs a command that only reads objects. It sees the repository's too. */
  read(args: string[], call: ShadowCall): Promise<string> {
    const objects = join(this.repository.commonDir, "objects");
    // Quoted, since a path can hold the list's separator.
    return this.#run(args, call, { GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${objects.replace(/["\\]/g, "\\$&")}"` });
  }

  /** Runs a command that stores objects. It does not see the repository's, as git would touch each one that it found. */
  write(args: string[], call: ShadowCall): Promise<string> {
    return this.#run(args, call, {});
  }

  #run(args: string[], { signal, index = "index", input }: ShadowCall, more: NodeJS.ProcessEnv): Promise<string> {
    const { folder, repository } = this;
    const env = {
      ...plainEnvironment(),
      HOME: folder,
      XDG_CONFIG_HOME: folder,
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_DIR: folder,
      GIT_WORK_TREE: repository.top,
      GIT_INDEX_FILE: join(folder, index),
      ...more,
    };
    return git(repository.top, args, { env, signal, input });
  }
}
