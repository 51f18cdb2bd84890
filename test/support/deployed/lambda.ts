import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { KeyedMutex } from "../../../lib/store/table/keyed-mutex.ts";
import { REGION } from "./template.ts";

const RUNTIME = fileURLToPath(new URL("runtime.mjs", import.meta.url));

/** A bundle in a process of its own, with no variables but the template's and Lambda's, one invocation at a time. */
export function startLambda({ name, folder, properties, awsUrl, skewMs, onLine }) {
  const env = {
    ...properties.Environment.Variables,
    AWS_LAMBDA_FUNCTION_NAME: name,
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: name,
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_SESSION_TOKEN: `token-of-${name}`,
    AWS_ENDPOINT_URL: awsUrl,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    HOME: folder,
  };
  const child = fork(RUNTIME, [properties.Handler], { cwd: folder, env, execArgv: [], silent: true });
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", onLine);
  const mutex = new KeyedMutex();
  const exited = once(child, "exit");

  return {
    invoke: (event) =>
      mutex.run(name, async () => {
        child.send({ event, id: randomUUID(), skewMs: skewMs(), timeoutSeconds: properties.Timeout });
        const crashed = exited.then(() => [{ error: "Its process ended" }]);
        const [{ result, error }] = await Promise.race([once(child, "message"), crashed]);
        if (error) throw new Error(`${name} failed: ${error}`);
        return result;
      }),
    async stop() {
      child.kill();
      await exited;
    },
  };
}
