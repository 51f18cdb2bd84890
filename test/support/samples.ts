import { claude, SAMPLES, START } from "./records.ts";
import {
  at,
  copilotEvents,
  copilotRow,
  geminiRow,
  opencodeRow,
  piRow,
  piSession,
  qwenRecords,
  qwenRow,
} from "./sessions.ts";

const failed = opencodeRow.call("c1", "completed", { exit: 2 });
const streamed = (type, part) => ({ type, timestamp: START, sessionID: "o1", part });
const copilotTurn = [
  copilotRow.prompt("Go"),
  ...copilotRow.request("", copilotRow.call("c1"), copilotRow.output("c1", 2)),
  ...copilotRow.request("Done"),
];
const qwenUsage = { input_tokens: 100, cache_read_input_tokens: 40, output_tokens: 10 };
const qwenReply = (id, ...content) => ({
  type: "assistant",
  message: { id, role: "assistant", model: "m", content, usage: qwenUsage },
});

/** One small successful recording of each agent's every format, with one call that fails. */
export const EVERY_SAMPLE = {
  ...SAMPLES,
  "pi-session": piSession([piRow.prompt("Go"), piRow.call("c1"), piRow.output("c1", true), piRow.say("Done")]),
  "gemini-session": [
    geminiRow.header(),
    geminiRow.prompt("u", "Go"),
    geminiRow.reply("a", "", geminiRow.call("c1", "Output: no\nExit Code: 2")),
    geminiRow.reply("b", "Done"),
  ],
  "gemini-stream": [
    { type: "init", session_id: "g1", model: "gemini-2.5-pro" },
    { type: "tool_use", tool_id: "c1", tool_name: "run_shell_command", parameters: { command: "ls" } },
    { type: "tool_result", tool_id: "c1", status: "success", output: "Command exited with code: 2" },
    { type: "message", role: "assistant", content: "Done", delta: true },
    { type: "result", status: "success", stats: { input_tokens: 9, output_tokens: 1 } },
  ].map((record, index) => ({ ...record, timestamp: at(index) })),
  "opencode-session": [
    {
      info: { id: "o1", directory: "/w" },
      messages: [
        opencodeRow.prompt("u", "Go"),
        opencodeRow.reply("a", 1, [failed], { finish: "tool-calls" }),
        opencodeRow.reply("b", 2, ["Done"], { finish: "stop" }),
      ],
    },
  ],
  "copilot-session": copilotEvents([copilotRow.start, ...copilotTurn, ["session.shutdown"]]),
  "copilot-stream": [
    ...copilotEvents([
      ["session.tools_updated", {}, { ephemeral: true }],
      ...copilotTurn.filter(([type]) => type !== "session.usage_record"),
    ]),
    { type: "result", sessionId: "cp1", exitCode: 0, timestamp: at(2) },
  ],
  "qwen-session": qwenRecords([
    qwenRow.prompt("Go"),
    qwenRow.call("c1"),
    qwenRow.output("c1", { error: "no" }),
    qwenRow.say("Done"),
  ]),
  "qwen-stream": [
    { ...claude.init("qw1"), uuid: "qw1", permission_mode: "yolo", qwen_code_version: "1" },
    qwenReply("a", { type: "tool_use", id: "c1", name: "run_shell_command", input: { command: "ls" } }),
    claude.output("c1", "no", true),
    qwenReply("b", { type: "text", text: "Done" }),
    claude.result(),
  ].map((record, index) => ({ uuid: `q${index}`, ...record, session_id: "qw1" })),
  "opencode-stream": [
    streamed("step_start", {}),
    streamed("tool_use", failed),
    streamed("text", { type: "text", text: "Done" }),
    streamed("step_finish", { reason: "stop", tokens: { input: 9, output: 1 } }),
  ],
};
