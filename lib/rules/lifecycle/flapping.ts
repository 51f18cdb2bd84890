export { troubleOf } from "./activity.ts";
