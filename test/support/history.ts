import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** A home folder of Claude Code and Codex sessions, with each way that a count of tokens is known to go wrong. */

export const TRAPS = [
  "growing rows",
  "copied history",
  "subagents",
  "repeated total",
  "fork",
  "resume",
  "1-hour writes",
];

const CLAUDE_MODELS = ["claude-sonnet-4-5-20250929", "claude-haiku-4-5-20251001"];
const CODEX_MODEL = "gpt-5";
const FIRST_AT = Date.parse("2025-11-03T09:00:00Z");

/** This project's source, as what the calls read. Filler would compress unrealistically. */
function sourceText() {
  const root = fileURLToPath(new URL("../../lib/rules", import.meta.url));
  const names = readdirSync(root, { recursive: true })
    .sort()
    .filter((name) => name.endsWith(".ts"));
  return names.map((name) => readFileSync(join(root, name), "utf8")).join("\n");
}

/** Makes up sessions, and keeps the true count of what each agent was served. */
export class History {
  readonly truth = Object.fromEntries(
    ["claude", "codex"].map((agent) => [
      agent,
      { runs: 0, toolCalls: 0, tokens: { input: 0, cached: 0, cacheWrite: 0, output: 0 } },
    ]),
  );
  bytes = 0;
  files = 0;
  readonly #text = sourceText();
  #seed = 14;
  #count = 0;
  #now = FIRST_AT;

  /** Dates the sessions that are added from here on. */
  startAt(time: number) {
    this.#now = time;
  }

  constructor(
    private readonly home: string,
    private readonly traps: readonly string[] = TRAPS,
    private readonly size = { turns: 2, calls: 2 },
  ) {}

  addClaude() {
    const write = (name, rows) => this.#write(`.claude/projects/-work-app/${name}.jsonl`, rows);
    const id = this.#id();
    const rows = this.#times(this.size.turns, () => this.#claudeTurn(id, write)).flat();
    const copy = (fields) => rows.map((row) => ({ ...row, ...fields }));
    const again = this.#has("copied history") ? rows.slice(0, 8).map((row) => ({ ...row, uuid: this.#id() })) : [];
    write(id, [...rows, ...again]);
    if (this.#has("fork")) {
      const fork = this.#id();
      const own = this.#claudeTurn(fork, write);
      write(fork, [...copy({ sessionId: fork, promptId: own[0].promptId }), ...own]);
    }
    if (this.#has("resume")) {
      const resumed = this.#id();
      write(resumed, [...rows, ...this.#claudeTurn(resumed, write)]);
    }
  }

  addCodex() {
    const thread = this.#thread();
    for (let turn = 0; turn < this.size.turns; turn++) this.#codexTurn(thread);
    if (this.#has("fork")) this.#writeThread(this.#codexTurn(this.#thread(thread, { forked_from_id: thread.id })));
    if (this.#has("resume")) {
      this.#now += 3_600_000;
      this.#codexTurn(thread);
    }
    this.#writeThread(thread);
  }

  #has(trap) {
    return this.traps.includes(trap);
  }

  #below(limit) {
    this.#seed = (this.#seed * 48_271) % 2_147_483_647;
    return this.#seed % limit;
  }

  #times(count, make) {
    return Array.from({ length: count }, make);
  }

  #time() {
    this.#now += 1_500;
    return new Date(this.#now).toISOString();
  }

  /** A UUID of version 7, which says when it was made. */
  #id() {
    const time = (++this.#now).toString(16).padStart(12, "0");
    return `${time.slice(0, 8)}-${time.slice(8)}-7000-8000-${(this.#count++).toString(16).padStart(12, "0")}`;
  }

  /** Most results are short, and one in eight is a whole file. */
  #result() {
    const start = this.#below(this.#text.length - 16_000);
    return this.#text.slice(start, start + this.#below(this.#below(8) ? 1_500 : 16_000));
  }

  #serve(agent, cacheWrite = 0) {
    const [fresh, cached, output] = [1 + this.#below(900), this.#below(40_000), 20 + this.#below(700)];
    const served = { input: fresh + cached + cacheWrite, cached, cacheWrite, output };
    for (const name of Object.keys(served)) this.truth[agent].tokens[name] += served[name];
    return { ...served, fresh };
  }

  #write(name, rows) {
    const text = rows.map((row) => `${JSON.stringify(row)}\n`).join("");
    mkdirSync(dirname(join(this.home, name)), { recursive: true });
    writeFileSync(join(this.home, name), text);
    utimesSync(join(this.home, name), this.#now / 1000, this.#now / 1000);
    this.bytes += Buffer.byteLength(text);
    this.files++;
  }

  #claudeTurn(sessionId, write, agentId?) {
    const promptId = this.#id();
    const about = { isSidechain: !!agentId, agentId, cwd: "/work/app", sessionId, version: "2.1.0", gitBranch: "main" };
    const rows = [];
    const add = (type, fields) =>
      rows.push({
        parentUuid: rows.at(-1)?.uuid ?? null,
        ...about,
        type,
        ...fields,
        uuid: this.#id(),
        timestamp: this.#time(),
      });
    const user = (content, toolUseResult?) =>
      add("user", { promptId, message: { role: "user", content }, toolUseResult });
    const reply = (blocks, stop) => {
      const { fresh, cached, cacheWrite, output } = this.#serve("claude", this.#below(3_000));
      const hour = this.#has("1-hour writes") ? Math.floor(cacheWrite / 2) : 0;
      const [id, model] = [this.#id(), CLAUDE_MODELS[agentId ? 1 : 0]];
      for (const [index, block] of blocks.entries()) {
        const isLast = index === blocks.length - 1;
        const usage = {
          input_tokens: fresh,
          cache_creation_input_tokens: cacheWrite,
          cache_read_input_tokens: cached,
          cache_creation: { ephemeral_5m_input_tokens: cacheWrite - hour, ephemeral_1h_input_tokens: hour },
          output_tokens: isLast || !this.#has("growing rows") ? output : 1 + index,
        };
        const message = { id: `msg_${id}`, model, role: "assistant", content: [block], usage };
        add("assistant", { requestId: `req_${id}`, message: { ...message, stop_reason: isLast ? stop : null } });
      }
    };
    const thought = () => ({ type: "thinking", thinking: this.#result().slice(0, 400) });
    const call = (name, input, run) => {
      const id = `toolu_${this.#id()}`;
      this.truth.claude.toolCalls++;
      reply([thought(), { type: "tool_use", id, name, input }], "tool_use");
      const outcome = run();
      user([{ type: "tool_result", tool_use_id: id, content: outcome.stdout }], outcome);
    };

    if (!agentId) this.truth.claude.runs++;
    user(agentId ? `Look at ${agentId}` : `Task ${this.#count}`);
    this.#times(this.size.calls, () =>
      call("Bash", { command: `cat ${this.#count}.ts` }, () => ({ stdout: this.#result() })),
    );
    if (!agentId && this.#has("subagents")) {
      const id = `a${this.#count}`;
      call("Agent", { prompt: `Look at ${id}` }, () => {
        write(`${sessionId}/subagents/agent-${id}`, this.#claudeTurn(sessionId, write, id));
        return { stdout: "Seen", agentId: id, status: "completed" };
      });
    }
    reply([thought(), { type: "text", text: `Finished at step ${this.#count}` }], "end_turn");
    return rows;
  }

  /** A thread that begins with the history of another has it written all at once. */
  #thread(origin?, fields = {}) {
    const [timestamp, id] = [this.#time(), this.#id()];
    const git = { branch: "main", repository_url: "git@example.com:acme/app.git" };
    const header = { timestamp, type: "session_meta", payload: { id, timestamp, cwd: "/work/app", git, ...fields } };
    const copied = (origin?.rows ?? []).map((row) => ({ ...row, timestamp }));
    return { id, timestamp, rows: [header, ...copied], total: origin?.total ?? {} };
  }

  #writeThread({ id, timestamp, rows }) {
    const day = timestamp.slice(0, 10).replaceAll("-", "/");
    this.#write(`.codex/sessions/${day}/rollout-${timestamp.slice(0, 19).replaceAll(":", "-")}-${id}.jsonl`, rows);
  }

  #codexTurn(thread, isSubagent = false) {
    const add = (type, payload) => thread.rows.push({ timestamp: this.#time(), type, payload });
    const message = (role, text) => add("response_item", { type: "message", role, content: [{ type: "text", text }] });
    const count = () => {
      const { input, cached, output } = this.#serve("codex");
      const last = {
        input_tokens: input,
        cached_input_tokens: cached,
        output_tokens: output,
        reasoning_output_tokens: 10,
        total_tokens: input + output,
      };
      thread.total = Object.fromEntries(Object.entries(last).map(([name, n]) => [name, n + (thread.total[name] ?? 0)]));
      const info = { total_token_usage: thread.total, last_token_usage: last };
      this.#times(this.#has("repeated total") ? 2 : 1, () => add("event_msg", { type: "token_count", info }));
    };
    const call = (name, args, run) => {
      const call_id = `call_${this.#id()}`;
      this.truth.codex.toolCalls++;
      add("response_item", { type: "function_call", name, arguments: JSON.stringify(args), call_id });
      count();
      add("response_item", { type: "function_call_output", call_id, output: run() });
    };

    if (!isSubagent) this.truth.codex.runs++;
    const turn_id = this.#id();
    add("event_msg", { type: "task_started", turn_id });
    add("turn_context", { turn_id, model: CODEX_MODEL });
    message("user", `Task ${this.#count}`);
    const printed = () => `Process exited with code 0\nOutput:\n${this.#result()}`;
    this.#times(this.size.calls, () => call("exec_command", { cmd: `cat ${this.#count}.ts` }, printed));
    if (!isSubagent && this.#has("subagents")) {
      call("spawn_agent", { message: "Look" }, () => {
        const source = { subagent: { thread_spawn: { parent_thread_id: thread.id, depth: 1 } } };
        const copies = this.#has("copied history");
        const child = this.#thread(copies ? thread : undefined, {
          source,
          ...(copies && { forked_from_id: thread.id }),
        });
        this.#writeThread(this.#codexTurn(child, true));
        return JSON.stringify({ agent_id: child.id });
      });
    }
    message("assistant", "Finished");
    count();
    add("event_msg", { type: "task_complete", turn_id, last_agent_message: "Finished" });
    return thread;
  }
}
