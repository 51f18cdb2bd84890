import { defineConfig } from "vitest/config";

/** Suites that need more than Node, or more time. Each has a folder under test/ and runs from its own script. */
const SEPARATE = ["recordings", "tmux", "browser", "package", "faults", "live", "slow", "ccusage", "compat"];

/** Files that replace a module, and so need a process of their own. */
const MOCKING = ["test/lib/rules/checks/descriptor.test.ts", "test/lib/notifications/{names,released}.test.ts"];

const project = (name: string, include: string[], options: object = {}) => ({
  extends: true as const,
  test: { name, include, ...options },
});

export default defineConfig({
  test: {
    // Most of a test's time is spent waiting on a socket or a child process.
    maxWorkers: "100%",
    // The service makes much short-lived garbage, which a larger young generation collects less often.
    execArgv: ["--max-semi-space-size=64"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    env: {
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_ACCESS_KEY_ID: "test",
      AWS_SECRET_ACCESS_KEY: "test",
    },
    projects: [
      // Loading the service takes longer than most files' tests, so these files share it.
      project("main", ["test/**/*.test.ts"], {
        exclude: [...SEPARATE.map((name) => `test/${name}/**`), ...MOCKING, "**/node_modules/**"],
        isolate: false,
        setupFiles: "test/support/after-each-file.ts",
      }),
      project("main-isolated", MOCKING),
      ...SEPARATE.map((name) => project(name, [`test/${name}/**/*.test.ts`])),
    ],
  },
});
