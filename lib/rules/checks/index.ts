export { scrubbedChecks } from "./results.ts";
