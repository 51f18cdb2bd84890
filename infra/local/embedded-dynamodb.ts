import { createRequire } from "node:module";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { DISK_FAULT } from "../../lib/store/table/errors.ts";
import type { Disk, Range } from "./disk/disk.ts";
import { type Answer, type Engine, fileOf } from "./in-process.ts";

type Callback = (error: unknown, value?: unknown) => void;

const require = createRequire(import.meta.url);

/** dynalite's validation, expressions and indexes, over our own `disk`. Its server dies of any error from a disk. */
export function startEmbeddedDynamoDb(disk: Disk): Engine {
  const validations = require("dynalite/validations");
  const store = require("dynalite/db").create({ createTableMs: 0 });
  Object.assign(store.db, storageOn(disk));

  const load = (name: string) => ({
    rules: require(`dynalite/validations/${name}`),
    act: promisify(require(`dynalite/actions/${name}`)),
  });
  const actions = new Map<string, ReturnType<typeof load>>();

  return {
    async answer(action, input) {
      const { rules, act } = actions.get(action) ?? load(fileOf(action));
      actions.set(action, { rules, act });
      try {
        const data = validations.checkTypes(input, rules.types);
        validations.checkValidations(data, rules.types, rules.custom, store);
        return { status: 200, json: await act(store, data) };
      } catch (error) {
        return refusalOf(error as Error);
      }
    },
    close: () => disk.close(),
  };
}

/** A 400, since the SDK would repeat a 500 at once, and a disk does not get better that fast. */
function refusalOf({ statusCode, body, message }: Error & { statusCode?: number; body?: unknown }): Answer {
  return statusCode ? { status: statusCode, json: body } : { status: 400, json: { __type: DISK_FAULT, message } };
}

/** A table is made in two writes. If the second were lost, it would be CREATING for ever. */
const asRead = (key: string, value: object | undefined): object | undefined =>
  value && key.startsWith("table~") ? { ...value, TableStatus: "ACTIVE" } : value;

/** The methods that dynalite calls on its database. */
function storageOn(disk: Disk) {
  function write(key: string, value: object | undefined, done: Callback): void {
    const written = disk.write(key, value);
    // An item's index rows come just before it. Not waiting for them puts them in the item's own atomic write.
    if (key.startsWith("index-")) {
      written.catch(() => {});
      done(null);
    } else written.then(() => done(null), done);
  }
  return {
    put: write,
    del: (key: string, done: Callback) => write(key, undefined, done),
    get: (key: string, done: Callback) => disk.get(key).then((value) => done(null, asRead(key, value)), done),
    createValueStream: (range: Range) => Readable.from(disk.values(range)),
  };
}
