import { describeCalls } from "../../capture/tools.ts";

export const describeQwenCall = describeCalls({
  shell: "run_shell_command",
  edit: "edit write_file notebook_edit",
  read: `
    read_file read_many_files grep_search glob list_directory lsp web_fetch web_search todo_write ask_user_question
    enter_plan_mode exit_plan_mode tool_search read_mcp_resource list_agents task_create task_update task_list task_stop
    cron_list get_goal update_goal structured_output report_findings zoom_image`,
  wait: "loop_wakeup",
  // It takes a command, but its result says only that the command has started.
  other: "monitor",
});

/** With nobody to ask, Qwen Code takes a tool that needs approval off its list, and then does not find it. */
const REFUSAL =
  /^(?:Tool "[^"]+" not found|Qwen Code requires permission|Tool .{0,200} is denied|\[Operation Cancelled\] Reason: User did not allow)/;

/** Give it only the result of a call that failed. */
export const isRefusal = (result: string): true | undefined => REFUSAL.test(result) || undefined;
