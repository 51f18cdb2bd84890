/// <reference path="./dynalite.d.ts" />
import { Readable } from "node:stream";
import { promisify } from "node:util";
import batchGetItem from "dynalite/actions/batchGetItem.js";
import deleteItem from "dynalite/actions/deleteItem.js";
import getItem from "dynalite/actions/getItem.js";
import putItem from "dynalite/actions/putItem.js";
import query from "dynalite/actions/query.js";
import scan from "dynalite/actions/scan.js";
import updateItem from "dynalite/actions/updateItem.js";
import batchGetItemRules from "dynalite/validations/batchGetItem.js";
import deleteItemRules from "dynalite/validations/deleteItem.js";
import getItemRules from "dynalite/validations/getItem.js";
import validations from "dynalite/validations/index.js";
import putItemRules from "dynalite/validations/putItem.js";
import queryRules from "dynalite/validations/query.js";
import scanRules from "dynalite/validations/scan.js";
import updateItemRules from "dynalite/validations/updateItem.js";
import { DISK_FAULT } from "../../lib/store/table/errors.ts";
import type { IndexName } from "../../lib/store/table/schema.ts";
import { type Answer, type Engine, refusal } from "./in-process.ts";
import { TABLE } from "./resources.ts";
import { keyIn } from "./store/dynalite-keys.ts";
import { type Bound, keyValueOf, orderOf, type Range, type StoredItem } from "./store/items.ts";
import type { Store } from "./store/store.ts";

type Callback = (error: unknown, value?: unknown) => void;

/** A request, as dynalite's validation leaves it. */
interface Input {
  IndexName?: IndexName;
  KeyConditions?: Record<string, { ComparisonOperator: string; AttributeValueList: StoredItem[string][] }>;
  ExclusiveStartKey?: StoredItem;
  ScanIndexForward?: boolean;
  Limit?: number;
}

const ACTIONS = new Map([
  ["GetItem", { act: getItem, rules: getItemRules }],
  ["BatchGetItem", { act: batchGetItem, rules: batchGetItemRules }],
  ["Query", { act: query, rules: queryRules }],
  ["Scan", { act: scan, rules: scanRules }],
  ["PutItem", { act: putItem, rules: putItemRules, writes: true }],
  ["UpdateItem", { act: updateItem, rules: updateItemRules, writes: true }],
  ["DeleteItem", { act: deleteItem, rules: deleteItemRules, writes: true }],
]);

const LIMITS = { options: { maxItemSize: 400 * 1024 } };
const DESCRIPTION = { ...TABLE, TableStatus: "ACTIVE" };
const LAST_CHARACTER = "\u{10ffff}";

/** DynamoDB with one table: dynalite's validation, expressions and paging, over the items in `store`. */
export function startEmbeddedDynamoDb(store: Store): Engine {
  async function perform(action: string, given: unknown): Promise<Answer> {
    if (action === "CreateTable" && !store.isNew) return refusal("ResourceInUseException", "The table exists.");
    if (action === "CreateTable" || action === "DescribeTable") return { status: 200, json: { Table: DESCRIPTION } };
    const known = ACTIONS.get(action);
    if (!known) return refusal("UnknownOperationException", `The embedded DynamoDB has no ${action}.`);
    const { act, rules, writes } = known;
    const input = validations.checkTypes(given, rules.types);
    validations.checkValidations(input, rules.types, rules.custom, LIMITS);
    const backend = backendFor(store, input);
    const json = await (writes
      ? store.write(() => atOnce((done) => act(backend, input, done)))
      : promisify(act)(backend, input));
    return { status: 200, json };
  }

  return {
    answer: (action, input) =>
      perform(action, input).catch((error: Error & { statusCode?: number; body?: unknown }) =>
        // A disk's fault is a 400, since the SDK would repeat a 500 at once, and a disk does not get better that fast.
        error.statusCode ? { status: error.statusCode, json: error.body } : refusal(DISK_FAULT, store.explain(error)),
      ),
  };
}

/** The backend calls back synchronously, so a write's condition and its change are in one transaction. */
function atOnce(act: (done: Callback) => void): unknown {
  let [failure, result]: unknown[] = [new Error("dynalite did not finish a write at once")];
  act((error, value) => {
    [failure, result] = [error, value];
  });
  if (failure) throw failure;
  return result;
}

/** What dynalite's actions use of its database, for one request. */
function backendFor(store: Store, input: Input): object {
  const createValueStream = (): Readable => Readable.from(store.items.range(rangeOf(input)));
  const items = {
    lock: (_key: string, work: (release: (done: Callback) => Callback) => void) => work((done) => done),
    get: (key: string, done: Callback) => done(null, store.items.get(keyIn(key))),
    put: (_key: string, item: StoredItem, done: Callback) => done(null, store.put(item)),
    del: (key: string, done: Callback) => done(null, store.delete(keyIn(key))),
    createValueStream,
  };
  // SQLite keeps the indexes.
  const index = {
    put: (_key: string, _item: StoredItem, done: Callback) => done(null),
    del: (_key: string, done: Callback) => done(null),
    createValueStream,
  };
  const getTable = (_name: string, done: Callback): void => done(null, DESCRIPTION);
  return { ...LIMITS, getTable, getItemDb: () => items, getIndexDb: () => index };
}

function rangeOf({ IndexName: index, KeyConditions, ExclusiveStartKey, ScanIndexForward, Limit: limit }: Input): Range {
  const order = orderOf(index);
  const range: Range = { index, limit, reverse: ScanIndexForward === false };
  if (KeyConditions) {
    const [partition, sort] = order.map((column) => KeyConditions[column]);
    const [[within = ""], [first = "", second = ""]] = [valuesOf(partition), valuesOf(sort)];
    const at = (value: string | number, isExclusive = false): Bound => ({ values: [within, value], isExclusive });
    const bounds: Record<string, Range> = {
      EQ: { from: at(first), to: at(first) },
      LT: { to: at(first, true) },
      LE: { to: at(first) },
      GT: { from: at(first, true) },
      GE: { from: at(first) },
      BETWEEN: { from: at(first), to: at(second) },
      BEGINS_WITH: { from: at(first), to: at(first + LAST_CHARACTER) },
    };
    const whole = { values: [within] };
    Object.assign(range, { from: whole, to: whole }, sort && bounds[sort.ComparisonOperator]);
  }
  if (ExclusiveStartKey) {
    const values = order.map((column) => keyValueOf(ExclusiveStartKey[column]) ?? "");
    range[range.reverse ? "to" : "from"] = { values, isExclusive: true };
  }
  return range;
}

const valuesOf = (condition?: { AttributeValueList: StoredItem[string][] }): (string | number | undefined)[] =>
  condition?.AttributeValueList.map(keyValueOf) ?? [];
