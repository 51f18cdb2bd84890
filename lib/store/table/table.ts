import { setTimeout as sleep } from "node:timers/promises";
import {
  type AttributeValue,
  BatchGetItemCommand,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type QueryCommandInput,
  UpdateItemCommand,
} from "@aws-sdk/client-dynamodb";
import { marshall, unmarshall } from "@aws-sdk/util-dynamodb";
import { StoreUnavailable } from "./errors.ts";
import { PutSignals } from "./put-signals.ts";
import { FORMAT_VERSION, type IndexName, type Item, type ItemKey } from "./schema.ts";

/** Values by their `:placeholder`. A `#name` in an expression stands for the attribute `name`. */
type Values = Record<string, unknown>;

type Attributes = Record<string, AttributeValue>;

export interface Condition {
  condition: string;
  values?: Values;
}

export interface Query {
  keys: string;
  values: Values;
  filter?: string;
  /** The attributes to return, if not all. That saves transferring the others, and no read units. */
  only?: readonly string[];
  index?: IndexName;
  backward?: boolean;
  limit?: number;
  after?: Record<string, unknown>;
}

export interface QueryPage<T> {
  items: T[];
  /** Pass as `after` to read on. */
  last?: Record<string, unknown>;
}

const KEYS_A_BATCH = 100;
/** The waits double, and add up to at most 2.5 s. */
const MAX_BATCH_RETRIES = 7;
const FIRST_BACKOFF_MS = 10;

export const IF_ABSENT: Condition = { condition: "attribute_not_exists(pk)" };
export const IF_PRESENT: Condition = { condition: "attribute_exists(pk)" };

/** The one table. Writes are single items under a condition, and reads of items are strongly consistent. */
export class Table {
  readonly puts = new PutSignals();

  constructor(
    private readonly client: DynamoDBClient,
    private readonly name: string,
  ) {
    // The SDK's own decoder first checks each value with a regular expression, which takes far longer than decoding it.
    client.config.base64Decoder = (text) => Buffer.from(text, "base64");
  }

  async get<T = Item>({ pk, sk }: ItemKey): Promise<T | undefined> {
    const command = new GetItemCommand({ TableName: this.name, Key: encode({ pk, sk }), ConsistentRead: true });
    const item = (await answer(this.client.send(command)))?.Item;
    return item && readable<T>(item);
  }

  /** In any order, with a call for each hundred. One that does not exist is left out. */
  async getMany<T = Item>(keys: readonly ItemKey[]): Promise<T[]> {
    const found: T[] = [];
    for (let from = 0; from < keys.length; from += KEYS_A_BATCH) {
      let Keys = keys.slice(from, from + KEYS_A_BATCH).map(({ pk, sk }) => marshall({ pk, sk }));
      // DynamoDB leaves keys unprocessed when it throttles them, and the SDK does not retry those.
      for (let retries = 0; Keys.length; retries++) {
        if (retries > MAX_BATCH_RETRIES) throw new StoreUnavailable(new Error("Some keys stayed unprocessed"));
        if (retries) await sleep(Math.random() * FIRST_BACKOFF_MS * 2 ** retries);
        const command = new BatchGetItemCommand({ RequestItems: { [this.name]: { Keys, ConsistentRead: true } } });
        const reply = await answer(this.client.send(command));
        found.push(...(reply?.Responses?.[this.name] ?? []).map(readable<T>));
        Keys = reply?.UnprocessedKeys?.[this.name]?.Keys ?? [];
      }
    }
    return found;
  }

  /** False if the condition did not hold. */
  async put<T extends ItemKey>(item: T, when?: Condition): Promise<boolean> {
    const Item = encode({ ...item, v: FORMAT_VERSION });
    const command = new PutItemCommand({ TableName: this.name, Item, ...conditionOf(when) });
    const isStored = (await answer(this.client.send(command))) !== undefined;
    if (isStored) this.puts.announce(item.pk);
    return isStored;
  }

  /** The item as it now is, or undefined if the condition did not hold. */
  async update<T = Item>({ pk, sk }: ItemKey, change: { update: string } & Partial<Condition>): Promise<T | undefined> {
    const command = new UpdateItemCommand({
      TableName: this.name,
      Key: encode({ pk, sk }),
      UpdateExpression: change.update,
      ReturnValues: "ALL_NEW",
      ...conditionOf(change, change.update),
    });
    const item = (await answer(this.client.send(command)))?.Attributes;
    return item && readable<T>(item);
  }

  /** False if the condition did not hold. */
  async delete({ pk, sk }: ItemKey, when?: Condition): Promise<boolean> {
    const command = new DeleteItemCommand({ TableName: this.name, Key: encode({ pk, sk }), ...conditionOf(when) });
    return (await answer(this.client.send(command))) !== undefined;
  }

  /** One page. It ends at `limit` items before the filter, or at 1 MB. */
  async query<T = Item>(query: Query): Promise<QueryPage<T>> {
    const input: QueryCommandInput = {
      TableName: this.name,
      IndexName: query.index,
      ConsistentRead: !query.index,
      KeyConditionExpression: query.keys,
      FilterExpression: query.filter,
      ProjectionExpression: query.only && [...query.only, "v"].join(),
      ExpressionAttributeNames: namesIn(`${query.keys} ${query.filter}`),
      ExpressionAttributeValues: encode(query.values),
      ScanIndexForward: !query.backward,
      Limit: query.limit,
      ExclusiveStartKey: encode(query.after),
    };
    const page = await answer(this.client.send(new QueryCommand(input)));
    const last = page?.LastEvaluatedKey;
    return { items: (page?.Items ?? []).map(readable<T>), last: last && unmarshall(last) };
  }

  /** Every match, fetched a page at a time as the caller reads on. */
  async *each<T = Item>(query: Query, laterLimit = query.limit): AsyncGenerator<T> {
    let { after, limit } = query;
    do {
      const page = await this.query<T>({ ...query, after, limit });
      yield* page.items;
      [after, limit] = [page.last, laterLimit];
    } while (after);
  }
}

function namesIn(expression: string): Record<string, string> | undefined {
  const names = expression.match(/#\w+/g);
  return names ? Object.fromEntries(names.map((name) => [name, name.slice(1)])) : undefined;
}

function conditionOf(when: Partial<Condition> | undefined, otherExpression = "") {
  return {
    ConditionExpression: when?.condition,
    ExpressionAttributeNames: namesIn(`${when?.condition} ${otherExpression}`),
    ExpressionAttributeValues: encode(when?.values),
  };
}

/** The SDK's document client does the same, but builds its middleware anew for each call. */
const encode = (values: object | undefined): Attributes | undefined =>
  values && marshall(values, { removeUndefinedValues: true });

function readable<T>(attributes: Attributes): T {
  const item = unmarshall(attributes);
  if (Number(item.v) > FORMAT_VERSION) {
    throw new Error(`The table holds format ${item.v}, and this release reads up to ${FORMAT_VERSION}. Upgrade.`);
  }
  return item as T;
}

/** Undefined if the call's condition did not hold. */
async function answer<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    const { name } = error as Error;
    if (name === "ConditionalCheckFailedException") return undefined;
    throw name === "ValidationException" ? error : new StoreUnavailable(error as Error);
  }
}
