import { homePath } from "../../home.ts";

/** Where an agent's hook or plugin leaves its questions for the route that records the session. */
export const questionsFolder = (agent: string): string => homePath("questions", agent);
