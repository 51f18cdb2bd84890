export { settled } from "../store/table/settled.ts";
