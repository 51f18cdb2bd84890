import { describeCalls } from "../../capture/tools.ts";
import { SHELL_TOOL } from "./shell.ts";

export const describeGeminiCall = describeCalls({
  shell: SHELL_TOOL,
  edit: "write_file replace",
  read: `
    read_file read_many_files list_directory glob grep_search search_file_content google_web_search web_fetch
    write_todos update_topic ask_user get_internal_docs activate_skill enter_plan_mode exit_plan_mode complete_task`,
  wait: "read_background_output list_background_processes",
});

/** With nobody to ask, Gemini CLI takes a tool that needs approval off its list, and then does not find it. */
const REFUSAL =
  /^(?:Tool "[^"]+" not found|Tool execution (?:for .{0,200})?(?:denied|requires user confirmation|blocked)|\[Operation Cancelled\] Reason: User (?:denied|did not allow))/;

/** Give it only the error of a call that failed. */
export const isRefusal = (error: string | undefined): true | undefined => REFUSAL.test(error ?? "") || undefined;
