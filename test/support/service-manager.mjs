// Stands in for systemctl, loginctl and launchctl. It starts a job from its file alone, as the real ones do.
//   node service-manager.mjs STATE_FOLDER TOOL ARGUMENTS...
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

const [state, tool, ...words] = process.argv.slice(2);
const [verb, ...operands] = words.filter((word) => !word.startsWith("--"));
const file = (name) => join(state, name);
const read = (path) => readFileSync(path, "utf8");
appendFileSync(file("calls"), `${tool} ${words.join(" ")}\n`);

function fail(message) {
  console.error(message);
  process.exit(1);
}

function readUnit(text) {
  const values = (name) => [...text.matchAll(new RegExp(`^${name}=(.*)`, "gm"))].map(([, value]) => value);
  const unquoted = (line) => line.match(/"(\\.|[^"])*"/g).map((word) => JSON.parse(word).replace(/%(.)/g, "$1"));
  const [program, ...args] = unquoted(values("ExecStart")[0]);
  const pairs = values("Environment").map((line) => unquoted(line)[0].split(/=(.*)/s));
  return { program, args: args.map((word) => word.replace(/\$(.)/g, "$1")), env: Object.fromEntries(pairs) };
}

function readPlist(text) {
  const unescaped = (value) => value.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
  const texts = (part) => [...part.matchAll(/<(?:key|string)>([^<]*)/g)].map(([, value]) => unescaped(value));
  const [program, ...args] = texts(/<array>(.*)<\/array>/s.exec(text)[1]);
  const flat = texts(/EnvironmentVariables<\/key>(.*?)<\/dict>/s.exec(text)[1]);
  return { program, args, env: Object.fromEntries(flat.flatMap((name, at) => (at % 2 ? [] : [[name, flat[at + 1]]]))) };
}

function start(name, { program, args, env }) {
  const child = spawn(program, args, { env, cwd: "/", detached: true, stdio: "ignore" });
  child.unref();
  writeFileSync(file(`${name}.pid`), String(child.pid));
}

function stop(name) {
  try {
    process.kill(Number(read(file(`${name}.pid`))));
  } catch {
    // It is not running.
  }
  rmSync(file(`${name}.pid`), { force: true });
}

const [first = "", second] = operands;
const label = first.split("/")[2];
const VERBS = {
  systemctl: {
    "show-environment"() {},
    "daemon-reload"() {},
    enable: () => writeFileSync(file(basename(first)), first),
    restart() {
      stop(first);
      start(first, readUnit(read(read(file(first)))));
    },
    disable() {
      if (words.includes("--now")) stop(first);
      rmSync(file(first));
    },
  },
  loginctl: {
    "show-user": () => console.log(`Linger=${existsSync(file("linger")) ? "yes" : "no"}`),
    "enable-linger": () => writeFileSync(file("linger"), ""),
    "disable-linger": () => rmSync(file("linger")),
  },
  launchctl: {
    print: () => label && !existsSync(file(`${label}.pid`)) && fail("Could not find service"),
    enable() {},
    bootstrap() {
      const name = basename(second, ".plist");
      if (existsSync(file(`${name}.pid`))) fail("Bootstrap failed: 5: Input/output error");
      start(name, readPlist(read(second)));
    },
    bootout: () => stop(label),
  },
};

VERBS[tool][verb]();
