import { type Duration, Token, Tokenization } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { readConfig } from "../../lib/platform/config.ts";
import { QUEUES, type QueueName } from "../topology.ts";
import type { Needs } from "./grants.ts";
import type { RunfeedProps } from "./props.ts";
import type { Storage } from "./storage.ts";
import { allowedVariables } from "./subscribers.ts";

/** Lambda's limit on a function's variables, taken together. */
const MAX_ENVIRONMENT_BYTES = 4_096;
/** Allowed for a value that is known only on deploy. A queue's URL is about this long at most. */
const TOKEN_BYTES = 135;
const SECRET_VARIABLES = { rootKey: "RUNFEED_ROOT_KEY_SECRET", encryptionKey: "RUNFEED_ENCRYPTION_KEY_SECRET" };

type Variables = Record<string, string>;

export interface Deployment {
  /** Tells this deployment's logs and metrics from another's in the same account. */
  name: string;
  url: string;
  storage: Storage;
  props: RunfeedProps;
}

const seconds = (duration: Duration): number => duration.toSeconds({ integral: false });

/** Checks the props once, and returns each function's variables. A bad setting must fail the synth, not every request. */
export function environmentFor(scope: Construct, deployment: Deployment): (needs: Needs) => Variables {
  const { storage, props } = deployment;
  const shared = sharedVariables(deployment);
  check(shared);
  const allowed = allowedVariables(scope, props);

  return (needs) => {
    const variables = { ...shared, ...(needs.subscribers && allowed) };
    for (const name of needs.secrets ?? []) variables[SECRET_VARIABLES[name]] = storage[name].secretArn;
    const bytes = Buffer.byteLength(withoutTokens(JSON.stringify(variables), "x".repeat(TOKEN_BYTES)));
    if (bytes > MAX_ENVIRONMENT_BYTES) {
      throw new Error(
        `Runfeed: the settings take about ${bytes} bytes, and Lambda allows a function ${MAX_ENVIRONMENT_BYTES}. ` +
          "List fewer allowedQueues, allowedTopics, allowedEventBuses or allowedTargets.",
      );
    }
    return variables;
  };
}

function sharedVariables({ name, url, storage, props }: Deployment): Variables {
  const queueUrls = Object.entries(QUEUES).map(([queue, { urlVariable }]) => [
    urlVariable,
    storage.queues[queue as QueueName].queue.queueUrl,
  ]);
  const variables = {
    POWERTOOLS_SERVICE_NAME: name,
    RUNFEED_TABLE: storage.table.tableName,
    ...Object.fromEntries(queueUrls),
    RUNFEED_PUBLIC_URL: url,
    // Lambda bills a held request.
    RUNFEED_FOLLOW: "poll",
    // DynamoDB updates an index after the write, as a rule within a fraction of a second.
    RUNFEED_INDEX_LAG_SECONDS: 1,
    RUNFEED_STALL_AFTER_SECONDS: props.stallAfter && seconds(props.stallAfter),
    RUNFEED_OFFLINE_AFTER_SECONDS: props.offlineAfter && seconds(props.offlineAfter),
    RUNFEED_LOST_AFTER_SECONDS: props.lostAfter && seconds(props.lostAfter),
    RUNFEED_RETRY_SCHEDULE: props.retrySchedule?.map(seconds).join(","),
    RUNFEED_ALLOWED_TARGETS: props.allowedTargets?.join(",") || "none",
    RUNFEED_STORE_BODIES: props.storeBodies,
    RUNFEED_RETENTION_DAYS: props.retentionDays,
  };
  const given = Object.entries(variables).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([variable, value]) => [variable, String(value)]));
}

function check(variables: Variables): void {
  // An empty variable counts as unset, which would bring the default schedule back.
  if (variables.RUNFEED_RETRY_SCHEDULE === "") throw new Error("Runfeed: retrySchedule needs at least one wait.");
  const known = Object.entries(variables).filter(([, value]) => !Token.isUnresolved(value));
  const later = ["RUNFEED_TABLE", ...Object.values(QUEUES).map(({ urlVariable }) => urlVariable)];
  try {
    readConfig(Object.fromEntries([...later.map((variable) => [variable, "known on deploy"]), ...known]));
  } catch (error) {
    throw new Error(`Runfeed: ${(error as Error).message}`);
  }
}

const withoutTokens = (text: string, filler: string): string =>
  Tokenization.reverseString(text)
    .mapTokens({ mapToken: () => filler })
    .join({ join: (left, right) => `${left}${right}` });
