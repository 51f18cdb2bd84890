import type { Call } from "../scripts.ts";

export type ToolCall = [name: string, args: unknown];

function shell({ shell: command, background, escalate }: Call, has: (tool: string) => boolean): ToolCall {
  if (has("Bash")) return ["Bash", { command, description: "Run it", ...(background && { run_in_background: true }) }];
  if (has("exec_command")) {
    const escalation = escalate && { sandbox_permissions: "require_escalated", justification: "May I?" };
    return ["exec_command", { cmd: command, yield_time_ms: background ? 250 : 30_000, ...escalation }];
  }
  // Gemini CLI does not offer its shell where it could not ask, and a model may call it all the same.
  if (!has("bash")) return ["run_shell_command", { command, ...(background && { is_background: true }) }];
  const line = background ? `${command} >/dev/null 2>&1 &` : command;
  return ["bash", { command: line, ...((has("todowrite") || has("read_bash")) && { description: "Run it" }) }];
}

function write([path, content]: [string, string], has: (tool: string) => boolean, cwd: string): ToolCall {
  if (has("Write")) return ["Write", { file_path: `${cwd}/${path}`, content }];
  if (has("create")) return ["create", { path: `${cwd}/${path}`, file_text: content }];
  if (has("write_file")) return ["write_file", { file_path: `${cwd}/${path}`, content }];
  if (has("write")) return ["write", has("todowrite") ? { filePath: path, content } : { path, content }];
  return ["apply_patch", `*** Begin Patch\n*** Add File: ${path}\n+${content}*** End Patch\n`];
}

function delegate(prompt: string, has: (tool: string) => boolean): ToolCall {
  const description = "Look around";
  if (has("spawn_agent")) return ["spawn_agent", { task_name: "look", message: prompt, fork_turns: "none" }];
  if (has("invoke_agent")) return ["invoke_agent", { agent_name: "generalist", prompt }];
  if (has("read_bash"))
    return ["task", { name: "look", description, prompt, agent_type: "general-purpose", mode: "sync" }];
  if (has("agent"))
    return ["agent", { description, prompt, subagent_type: "general-purpose", run_in_background: false }];
  if (has("task")) return ["task", { description, prompt, subagent_type: "general" }];
  return ["Agent", { description, prompt, subagent_type: "general-purpose" }];
}

/** A script's call as one of the tools that the agent offered. */
export function toolCall(call: Call, offered: string[], cwd: string): ToolCall {
  const has = (tool: string) => offered.includes(tool);
  if (call.agent) return delegate(call.agent, has);
  if (has("exec")) {
    // Codex's code mode: a JavaScript cell that calls the real tool.
    const [name, args] = toolCall(call, ["exec_command"], cwd);
    return ["exec", `text(await tools.${name}(${JSON.stringify(args)}));`];
  }
  return call.write ? write(call.write, has, cwd) : shell(call, has);
}
