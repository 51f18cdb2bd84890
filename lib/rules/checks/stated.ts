export { checkResultsOf as verdictsOf } from "./results.ts";
