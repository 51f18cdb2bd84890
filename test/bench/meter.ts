import { INDEXES } from "../../lib/store/table/schema.ts";
import { intercept } from "../support/intercept.ts";
import { itemBytes } from "../support/raw.ts";

const bytesOf = (item) => (item ? itemBytes(item) : 0);

/** A keys-only index is written once for a row that comes or goes, and twice for one that moves. */
function indexWrites(before, after) {
  const rowOf = (item, { partition, sort }) =>
    item?.[partition] && item[sort] && JSON.stringify([item[partition], item[sort]]);
  return Object.values(INDEXES).reduce((sum, index) => {
    const [was, is] = [rowOf(before, index), rowOf(after, index)];
    return sum + (was === is ? 0 : Number(Boolean(was)) + Number(Boolean(is)));
  }, 0);
}

/**
 * Counts capacity units by DynamoDB's rules. The embedded engine's own count leaves out index writes
 * and failed conditions, and measures text in characters.
 */
export function meter(client) {
  const items = new Map();
  const units = { write: 0, read: 0, calls: 0, storedBytes: 0 };
  intercept(client, async (input, send, commandName) => {
    const { Item, Key = Item, ConsistentRead, RequestItems } = input;
    // A read is charged for whole items, whichever attributes it returns.
    delete input.ProjectionExpression;
    units.calls++;
    const id = Key && `${Key.pk.S} ${Key.sk.S}`;
    const isWrite = /Put|Update|Delete/.test(commandName);
    try {
      const reply = await send();
      const { Attributes, Items = [reply.output.Item] } = reply.output;
      if (isWrite) {
        const [before, after] = [items.get(id), Item ?? Attributes];
        units.write += Math.ceil(Math.max(bytesOf(before), bytesOf(after), 1) / 1024) + indexWrites(before, after);
        units.storedBytes += bytesOf(after) - bytesOf(before);
        items.set(id, after);
      } else if (RequestItems) {
        // Each key is charged alone, found or not.
        const [[{ Keys }], [found]] = [Object.values(RequestItems), Object.values(reply.output.Responses)];
        units.read += found.reduce((sum, item) => sum + Math.ceil(bytesOf(item) / 4096), Keys.length - found.length);
      } else {
        const bytes = Items.reduce((sum, item) => sum + bytesOf(item), 0);
        units.read += Math.ceil(Math.max(bytes, 1) / 4096) / (ConsistentRead ? 1 : 2);
      }
      return reply;
    } catch (error) {
      if (isWrite) units.write += Math.ceil(Math.max(bytesOf(items.get(id)), 1) / 1024);
      throw error;
    }
  });

  /** The units that `work` cost, its calls, and the bytes that it added to the table. */
  return async (work: () => Promise<unknown>) => {
    const before = { ...units };
    await work();
    return Object.fromEntries(Object.entries(units).map(([name, count]) => [name, count - before[name]]));
  };
}
