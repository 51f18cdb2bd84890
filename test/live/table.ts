import { AGENTS } from "./agents.ts";
import { isPossible, matches } from "./gaps.ts";
import { SCENARIOS } from "./scenarios.ts";

/** One execution of an agent, and the routes that record it. Each has a tenant of its own, unless they are `together`. */
export interface Execution {
  agent: string;
  scenario: string;
  routes: string[];
  together?: boolean;
}

const SLICE = [
  ...["claude/otel/fail", "codex,gemini/otel/fail", "claude/control/loop,allow", "codex/control/stop-run"],
  ...["claude/stream/subagent", "claude/watch/subagent", "claude/hooks/limit", "claude/tmux/permission"],
  ...["claude/hooks-tty/permission", "claude/plain+hooks+watch+import/fail", "claude/plain/kill", "claude/import/kill"],
  ...["codex/stream/parallel", "codex/watch/parallel", "codex/plain/fail", "codex/import/fail", "codex/tmux/limit"],
  ...["pi/stream/retry", "pi/watch/retry", "pi/plain/auth", "pi/import/auth"],
  ...["gemini/stream/ok", "gemini/watch/ok", "gemini/plain/fail", "gemini/import/fail"],
  ...["opencode/stream/fail", "opencode/watch/fail", "opencode/plain/subagent", "opencode/import/subagent"],
  ...["copilot/stream/fail", "copilot/watch/fail", "copilot/plain/subagent", "copilot/import/subagent"],
  ...["qwen/stream/fail", "qwen/watch/fail", "qwen/plain/subagent", "qwen/import/subagent"],
  ...["pi/sessions/side-by-side", "codex/sessions/resume", "gemini/sessions/resume-after-kill", "all/sessions/doctor"],
  ...["claude/sessions/count-once", "claude/waits/keyboard", "codex/daemon/stop-watch"],
  ...["claude/proof/readme,deleted,hooks", "codex/proof/python,down-fix"],
];

function executionsOf(agent: string): Execution[] {
  const { hooks, screen, otel } = AGENTS[agent];
  const inPane = ["tmux", ...(hooks ? ["hooks-tty"] : [])];
  const apart = [
    ["stream", "watch"],
    ["plain", "import", ...(otel ? ["otel"] : [])],
    ...(hooks ? [["hooks"]] : []),
    ...(screen ? [inPane] : []),
  ];
  const together = [
    ["plain", "watch", "import"],
    ...(screen ? [["tmux", "watch", "import"]] : []),
    ...(hooks
      ? [
          ["stream", "hooks", "import"],
          ["hooks", "watch", "import"],
          ["tmux", "hooks-tty", "import"],
          ["plain", "hooks", "watch", "import"],
        ]
      : []),
  ];
  return [
    ...Object.keys(SCENARIOS).flatMap((scenario) => apart.map((routes) => ({ agent, scenario, routes }))),
    ...["fail", "limit", "kill"].flatMap((scenario) =>
      together.map((routes) => ({ agent, scenario, routes, together: true })),
    ),
  ];
}

/** Whether the command line asked for this test, and it can be run. */
export function isChosen(name: string): boolean {
  const words = (process.env.LIVE_CELLS ?? "").split(" ").filter(Boolean);
  const patterns = words.flatMap((word) => (word === "--slice" ? SLICE : [word]));
  return isPossible(name) && (patterns.length === 0 || patterns.some((pattern) => matches(name, pattern)));
}

export const cellsOf = ({ routes, together }: Execution) => (together ? [routes.join("+")] : routes);

export const EXECUTIONS = Object.keys(AGENTS).flatMap(executionsOf);
