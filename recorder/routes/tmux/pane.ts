import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Scrollback to read with the screen, so that a burst between two looks is not missed. */
const HISTORY_LINES = 1_000;
const MAX_CAPTURE_BYTES = 16 * 1024 * 1024;
const TMUX_TIMEOUT_MS = 30_000;

export interface PaneView {
  text: string;
  /** The program in the foreground. */
  command: string;
  dead: boolean;
  code: number | undefined;
  signal: string | undefined;
}

/** One pane of a running tmux server. */
export class Pane {
  /** The text at the last look. */
  shown = "";

  private constructor(
    private readonly server: string[],
    readonly id: string,
    readonly pid: number,
  ) {}

  /** `socket` is a path, or a name as `tmux -L` takes it. */
  static async find(target: string, socket: string | undefined): Promise<Pane> {
    const server = socket ? [socket.includes("/") ? "-S" : "-L", socket] : [];
    try {
      // display-message alone falls back to another pane when the target does not exist.
      const format = "#{pane_id} #{pane_pid}";
      const exists = ["capture-pane", "-p", "-E", "0", "-t", target];
      const found = await tmux([...server, ...exists, ";", "display-message", "-p", "-t", target, format]);
      const [id = "", pid] = found.trim().split(/\s/).slice(-2);
      return new Pane(server, id, Number(pid));
    } catch (error) {
      const { code, stderr } = error as { code?: unknown; stderr?: string };
      if (code === "ENOENT") throw new Error("tmux is not installed, or not on the PATH.");
      throw new Error(`No tmux pane "${target}": ${stderr?.trim()}. \`tmux list-panes -a\` lists them.`);
    }
  }

  #run(command: string, args: string[], input?: string): Promise<string> {
    return tmux([...this.server, command, "-t", this.id, ...args], input);
  }

  async describe(format: string): Promise<string> {
    return (await this.#run("display-message", ["-p", format])).trim();
  }

  /** Undefined once the pane is gone. The state is read first, so a dead pane's text is its last. */
  async view(): Promise<PaneView | undefined> {
    const format = "#{pane_dead}|#{pane_dead_status}|#{pane_dead_signal}|#{pane_current_command}";
    const capture = ["capture-pane", "-p", "-J", "-S", `-${HISTORY_LINES}`, "-t", this.id];
    const output = await this.#run("display-message", ["-p", format, ";", ...capture]).catch(() => undefined);
    if (output === undefined) return undefined;
    const [state = "", ...lines] = output.split("\n");
    const [dead, code, signal, command = ""] = state.split("|");
    // A tmux built with utempter can miss its child's exit. The exit of another child makes it collect both.
    if (dead === "1" && !code && !signal) await tmux([...this.server, "run-shell", "true"]).catch(() => {});
    const shown = lines.filter((line) => dead !== "1" || !line.startsWith("Pane is dead"));
    const text = shown.slice(0, shown.findLastIndex((line) => line.trim() !== "") + 1).join("\n");
    this.shown = text;
    return { text, command, dead: dead === "1", code: code ? Number(code) : undefined, signal: signal || undefined };
  }

  /** Keeps the pane after its command exits, for its last text and status. Returns how to put things back. */
  async hold(): Promise<() => Promise<void>> {
    const own = (await this.#run("show-options", ["-pqv", "remain-on-exit"])).trim();
    const inForce = (await this.#run("show-options", ["-pqvA", "remain-on-exit"])).trim();
    await this.#run("set-option", ["-p", "remain-on-exit", "on"]);
    return async () => {
      await this.#run("set-option", own ? ["-p", "remain-on-exit", own] : ["-pu", "remain-on-exit"]).catch(() => {});
      const view = await this.view();
      const wouldRemain = inForce === "on" || (inForce === "failed" && view?.code !== 0);
      if (view?.dead && !wouldRemain) await this.#run("kill-pane", []).catch(() => {});
    };
  }

  /** Pasted from standard input, so that tmux reads nothing in it as a key's name or a command. */
  async type(text: string): Promise<void> {
    const buffer = `runfeed-${process.pid}`;
    await this.#run("copy-mode", ["-q"]);
    await tmux([...this.server, "load-buffer", "-b", buffer, "-"], text);
    await this.#run("paste-buffer", ["-d", "-p", "-b", buffer]);
  }

  /** `key` is as tmux names it. */
  async press(key: string): Promise<void> {
    await this.#run("copy-mode", ["-q"]);
    await this.#run("send-keys", [key]);
  }
}

async function tmux(args: string[], input?: string): Promise<string> {
  // Without -u, tmux prints `_` for each character outside ASCII unless the locale is UTF-8.
  const running = promisify(execFile)("tmux", ["-u", ...args], {
    maxBuffer: MAX_CAPTURE_BYTES,
    timeout: TMUX_TIMEOUT_MS,
  });
  running.child.stdin?.on("error", () => {}).end(input);
  return (await running).stdout;
}
