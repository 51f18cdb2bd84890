export { seqOfControl } from "./controls.ts";
