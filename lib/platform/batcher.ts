export { createBatcher } from "../store/table/batcher.ts";
