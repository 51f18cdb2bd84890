type Environment = NodeJS.ProcessEnv;

const KEY_VARIABLES = ["RUNFEED_KEY", "RUNFEED_ROOT_KEY"];

/** With runfeed's key, a command could write its own record. `key` also removes any other variable that holds it. */
export const withoutKey = (env: Environment, key?: string): Environment =>
  Object.fromEntries(
    Object.entries(env).filter(
      ([name, value]) => !KEY_VARIABLES.includes(name.toUpperCase()) && !(key && value?.includes(key)),
    ),
  );
