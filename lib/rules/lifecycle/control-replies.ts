export { openRequestsOf, resultKey } from "./controls.ts";
