import { homedir } from "node:os";
import { join } from "node:path";
import { quietly } from "../../system/files.ts";
import { waitFor } from "../../system/signals.ts";
import type { Job, JobName } from "../installation.ts";
import { OWN_FILE_MARK } from "../installed-files.ts";
import { type Manager, runTool } from "./manager.ts";

const UNLOAD_MS = 30_000;

const label = (name: JobName): string => `runfeed.${name}`;
const domain = (): string => `gui/${process.getuid?.()}`;
const target = (name: JobName): string => `${domain()}/${label(name)}`;
const plistPath = (name: JobName): string => join(homedir(), "Library", "LaunchAgents", `${label(name)}.plist`);
const isKnown = (what: string): boolean => quietly(() => runTool("launchctl", "print", what)) !== undefined;

const element = (tag: string, text: string): string =>
  `<${tag}>${text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")}</${tag}>`;

const plistText = ({ name, command, env }: Job): string => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- ${OWN_FILE_MARK} -->
<plist version="1.0">
<dict>
  <key>Label</key>${element("string", label(name))}
  <key>ProgramArguments</key>
  <array>
    ${command.map((word) => element("string", word)).join("\n    ")}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    ${Object.entries(env)
      .map(([variable, value]) => element("key", variable) + element("string", value))
      .join("\n    ")}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
</dict>
</plist>
`;

export const launchd: Manager = {
  name: "launchd",
  how: "as a launchd agent",
  isAvailable: () => isKnown(domain()),
  file: { path: plistPath, text: plistText },
  start({ name }) {
    runTool("launchctl", "enable", target(name));
    runTool("launchctl", "bootstrap", domain(), plistPath(name));
  },
  async stop(name) {
    if (!isKnown(target(name))) return;
    // It can return, or report an error, before the job has gone. What counts is that the job goes.
    quietly(() => runTool("launchctl", "bootout", target(name)));
    if (!(await waitFor(() => !isKnown(target(name)), UNLOAD_MS))) {
      throw new Error(`launchd did not unload ${label(name)}. Run \`launchctl bootout ${target(name)}\`.`);
    }
  },
};
