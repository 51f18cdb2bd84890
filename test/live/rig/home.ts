import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const KEY = "dummy-key-for-the-scripted-model";

const settings = (repo: string, url: string) => ({
  ".claude.json": {
    hasCompletedOnboarding: true,
    theme: "dark",
    customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
    projects: { [repo]: { hasTrustDialogAccepted: true } },
  },
  ".codex/config.toml": `
model = "gpt-6.3-astra"
model_provider = "scripted"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"
web_search = "disabled"
analytics = { enabled = false }
feedback = { enabled = false }
features = { plugins = false, apps = false }
[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 1
stream_max_retries = 1
[projects."${repo}"]
trust_level = "trusted"
`,
  ".pi/agent/models.json": {
    providers: {
      scripted: {
        ...{ baseUrl: url, api: "anthropic-messages", apiKey: "dummy" },
        models: [{ id: "scripted", cost: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 } }],
      },
    },
  },
  ".pi/agent/settings.json": {
    ...{ defaultProvider: "scripted", defaultModel: "scripted", enableInstallTelemetry: false },
    retry: { maxRetries: 2, baseDelayMs: 300 },
  },
  ".gemini/settings.json": {
    security: { auth: { selectedType: "gemini-api-key" } },
    privacy: { usageStatisticsEnabled: false },
    tools: { useRipgrep: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 2 },
    // Its own detector would drop the fifth repeat of a call before runfeed could see it.
    model: { name: "gemini-2.5-pro", disableLoopDetection: true },
  },
  ".copilot/config.json": { trustedFolders: [repo] },
  ".qwen/settings.json": {
    security: { auth: { selectedType: "openai" } },
    privacy: { usageStatisticsEnabled: false },
    tools: { useRipgrep: false },
    general: { enableAutoUpdate: false },
    model: { generationConfig: { maxRetries: 1 } },
  },
  // Other agents would read these too, if they were in the environment.
  ".qwen/.env": `OPENAI_BASE_URL=${url}/v1\nOPENAI_API_KEY=dummy\nOPENAI_MODEL=scripted\n`,
  ".config/opencode/opencode.json": {
    ...{ autoupdate: false, share: "disabled", snapshot: false, permission: "allow" },
    ...{ model: "scripted/scripted", enabled_providers: ["scripted"] },
    provider: {
      scripted: {
        npm: "@ai-sdk/openai-compatible",
        options: { baseURL: `${url}/v1`, apiKey: "dummy" },
        models: { scripted: { cost: { input: 3, output: 15 } } },
      },
    },
  },
});

const SWITCHES = [
  ...["DO_NOT_TRACK", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"],
  ...["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"],
  ...["PI_OFFLINE", "PI_SKIP_VERSION_CHECK"],
  ...["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE"].map((it) => `OPENCODE_DISABLE_${it}`),
];

/** Writes the settings that point each agent at the model at `url`, and returns their whole environment. */
export function prepareHome(home: string, repo: string, url: string): Record<string, string> {
  for (const [name, content] of Object.entries(settings(repo, url))) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return {
    HOME: home,
    PATH: process.env.LIVE_PATH,
    NODE_COMPILE_CACHE: process.env.LIVE_COMPILE_CACHE,
    LANG: "C.UTF-8",
    TERM: "xterm-256color",
    SHELL: "/bin/bash",
    AWS_EC2_METADATA_DISABLED: "true",
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_MAX_RETRIES: "2",
    SCRIPTED_API_KEY: KEY,
    GEMINI_API_KEY: KEY,
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_CLI_TRUST_WORKSPACE: "true",
    ...{ COPILOT_OFFLINE: "true", COPILOT_AUTO_UPDATE: "false", COPILOT_MODEL: "scripted" },
    ...{ COPILOT_PROVIDER_TYPE: "openai", COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_PROVIDER_API_KEY: "dummy" },
    // It unpacks itself at its first start, so the tests share the result.
    COPILOT_CACHE_HOME: join(process.env.LIVE_COMPILE_CACHE, "copilot"),
    PI_TELEMETRY: "0",
    npm_config_offline: "true",
    npm_config_registry: `${url}/npm`,
    ...Object.fromEntries(SWITCHES.map((name) => [name, "1"])),
  };
}
