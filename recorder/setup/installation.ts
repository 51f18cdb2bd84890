import { rmSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, resolve } from "node:path";
import { AGENTS } from "../../lib/agents/registry.ts";
import { digest } from "../../lib/contract/digest.ts";
import type { Connection } from "../connection.ts";
import { homePath } from "../home.ts";
import { readStamped, writeStamped } from "../system/files.ts";
import { pathFolders } from "./self.ts";

export const JOB_NAMES = ["serve", "watch"] as const;
export type JobName = (typeof JOB_NAMES)[number];

/** A command of runfeed's that is kept running. All of it goes into a service manager's file, so it holds no secret. */
export interface Job {
  name: JobName;
  command: string[];
  env: Record<string, string>;
}

/** What `runfeed setup` last did. */
export interface Installation {
  manager: string;
  jobs: Job[];
  /** The `RUNFEED_` variables for the jobs. They are kept here, and not in a unit file, since one can be a key. */
  settings: Record<string, string>;
  /** The flags that would set it up the same again. */
  flags: string[];
  /** Of the local service, if setup runs it. */
  port?: number;
  /** Whether the user agreed to a daily fetch of the price list. Absent until they have chosen. */
  updatePrices?: boolean;
  enabledLinger?: boolean;
  phoneSubscription?: string;
}

const installationPath = (): string => homePath("setup.json");

export const readInstallation = (): Installation | undefined => readStamped(installationPath());

export const updateInstallation = (change: Partial<Installation>): void =>
  writeStamped(installationPath(), { ...readInstallation(), ...change });

export const forgetInstallation = (): void => rmSync(installationPath(), { force: true });

/** Of all that a job reads only as it starts. A running job with another fingerprint has to be restarted. */
export const fingerprintOf = (name: JobName, { manager, jobs, settings }: Installation, saved?: Connection): string =>
  digest([manager, jobs.find((job) => job.name === name), settings, saved?.url, saved?.key]);

/** The variables that the agents' descriptors read to find their folders. So a new agent needs no list kept here. */
function folderVariables(): string[] {
  const names = new Set<string>();
  const env = new Proxy(process.env, {
    get(variables, name: string) {
      names.add(name);
      return variables[name];
    },
  });
  for (const { sessions, hooks, plugin } of AGENTS) {
    sessions.roots(env);
    hooks?.settingsFiles(env, ".");
    plugin?.path(env);
  }
  return [...names];
}

/** What a job needs of this shell's environment, which no service manager passes on. */
export function jobEnvironment(): Job["env"] {
  const names = new Set([...folderVariables(), "XDG_CONFIG_HOME", "NODE_EXTRA_CA_CERTS"].sort());
  const paths = [...names].flatMap((name) => (process.env[name] ? [[name, resolve(process.env[name])]] : []));
  // npm puts a project's own programs on the PATH of its scripts.
  const folders = new Set(pathFolders().filter((folder) => !folder.endsWith("/node_modules/.bin")));
  return {
    ...Object.fromEntries(paths),
    HOME: homedir(),
    RUNFEED_HOME: resolve(homePath()),
    PATH: [...folders].join(delimiter),
  };
}

const NOT_A_SETTING = /^RUNFEED_(URL|KEY|HOME|RUN|\w+_TOKEN)$/;

/** Earlier settings are kept, so a setup from another shell cannot turn one off by accident. An empty value clears one. */
export function jobSettings(earlier: Installation["settings"] = {}): Installation["settings"] {
  const given = Object.entries(process.env).filter(
    ([name]) => name.startsWith("RUNFEED_") && !NOT_A_SETTING.test(name),
  );
  const merged = Object.entries({ ...earlier, ...Object.fromEntries(given) });
  return Object.fromEntries(merged.flatMap(([name, value]) => (value ? [[name, value]] : [])).sort());
}
