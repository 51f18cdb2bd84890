import { homedir } from "node:os";
import { resolve } from "node:path";
import { quietly } from "../../system/files.ts";
import type { Job, JobName } from "../installation.ts";
import { OWN_FILE_MARK } from "../installed-files.ts";
import { type Manager, runTool } from "./manager.ts";

const unitName = (name: JobName): string => `runfeed-${name}.service`;

const unitPath = (name: JobName): string =>
  resolve(process.env.XDG_CONFIG_HOME || resolve(homedir(), ".config"), "systemd", "user", unitName(name));

/** systemd reads JSON's escapes inside double quotes, and expands `%` everywhere. */
const quoted = (text: string): string => JSON.stringify(text).replaceAll("%", "%%");

/** It expands `$` in a command's arguments, but not in the program's path. */
const commandLine = (command: string[]): string =>
  command.map((word, index) => quoted(index === 0 ? word : word.replaceAll("$", "$$$$"))).join(" ");

const unitText = ({ name, command, env }: Job): string =>
  [
    `# ${OWN_FILE_MARK}`,
    "[Unit]",
    `Description=runfeed ${name}`,
    "StartLimitIntervalSec=0",
    "",
    "[Service]",
    `ExecStart=${commandLine(command)}`,
    ...Object.entries(env).map(([variable, value]) => `Environment=${quoted(`${variable}=${value}`)}`),
    // A job exits with 0 when runfeed has been upgraded.
    "Restart=always",
    "RestartSec=5",
    "",
    "[Install]",
    "WantedBy=default.target",
    "",
  ].join("\n");

const systemctl = (...args: string[]): string => runTool("systemctl", "--user", ...args);

export const systemd: Manager = {
  name: "systemd",
  how: "as a systemd user service",
  isAvailable: () => quietly(() => systemctl("show-environment")) !== undefined,
  file: { path: unitPath, text: unitText },
  start({ name }) {
    // By its path, since systemd may not share this shell's XDG_CONFIG_HOME.
    systemctl("enable", unitPath(name));
    systemctl("daemon-reload");
    systemctl("restart", unitName(name));
  },
  stop: (name) => void systemctl("disable", "--now", unitName(name)),
  forget: () => void systemctl("daemon-reload"),
};

const userId = (): string => String(process.getuid?.());

/** Without lingering, systemd runs a user's services only while that user is logged in. */
export const isLingering = (): boolean =>
  quietly(() => runTool("loginctl", "show-user", userId(), "--property=Linger"))?.trim() === "Linger=yes";

export const setLingering = (isOn: boolean): void =>
  void runTool("loginctl", "--no-ask-password", isOn ? "enable-linger" : "disable-linger", userId());
