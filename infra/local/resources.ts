import {
  CreateTableCommand,
  type CreateTableInput,
  type DynamoDBClient,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";
import { CreateQueueCommand, type SQSClient } from "@aws-sdk/client-sqs";
import { INDEXES, QUEUES } from "../topology.ts";
import { KEY_TYPES } from "./store/items.ts";

export const TABLE_NAME = "runfeed";

const keySchema = (partition: string, sort: string) => [
  { AttributeName: partition, KeyType: "HASH" as const },
  { AttributeName: sort, KeyType: "RANGE" as const },
];

export const TABLE: CreateTableInput = {
  TableName: TABLE_NAME,
  BillingMode: "PAY_PER_REQUEST",
  AttributeDefinitions: [...KEY_TYPES].map(([AttributeName, AttributeType]) => ({ AttributeName, AttributeType })),
  KeySchema: keySchema("pk", "sk"),
  GlobalSecondaryIndexes: Object.entries(INDEXES).map(([IndexName, { partition, sort }]) => ({
    IndexName,
    KeySchema: keySchema(partition, sort),
    Projection: { ProjectionType: "KEYS_ONLY" },
  })),
};

/** Creates the table unless it is there. Says whether it is new. */
export async function ensureTable(client: DynamoDBClient): Promise<boolean> {
  const isNew = await client.send(new CreateTableCommand(TABLE)).then(
    () => true,
    (error: Error) => (error.name === "ResourceInUseException" ? false : Promise.reject(error)),
  );
  await waitUntilTableExists({ client, minDelay: 0.01, maxDelay: 1, maxWaitTime: 60 }, { TableName: TABLE_NAME });
  return isNew;
}

/**
 * Creates the queues unless they are there, and returns the variables that name them. They need no dead-letter
 * queues, since the local workers delete each message as they take it.
 */
export async function ensureQueues(client: SQSClient): Promise<Record<string, string | undefined>> {
  const variables: Record<string, string | undefined> = {};
  for (const [name, { urlVariable }] of Object.entries(QUEUES)) {
    variables[urlVariable] = (await client.send(new CreateQueueCommand({ QueueName: `runfeed-${name}` }))).QueueUrl;
  }
  return variables;
}
