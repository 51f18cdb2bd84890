import { inflateRawSync } from "node:zlib";
import { DICTIONARY_V1 } from "../../lib/store/log/dictionary.ts";

/** All that the raw items hold, as text, with their compressed bodies opened. */
export function storedText(items) {
  const opened = ({ body, ...rest }) =>
    JSON.stringify(rest) + (body?.B ? inflateRawSync(body.B, { dictionary: DICTIONARY_V1 }) : JSON.stringify(body));
  return items.map(opened).join("\n");
}

/** As DynamoDB counts an item against its limit. The embedded engine counts characters. */
export function itemBytes(item): number {
  const sizeOf = ({ S, N, B, M, L }) => {
    if (M) return itemBytes(M) + 3;
    if (L) return L.reduce((sum, value) => sum + sizeOf(value) + 1, 3);
    return B?.length ?? (N ? Math.ceil(N.length / 2) + 1 : Buffer.byteLength(S ?? " "));
  };
  return Object.entries(item).reduce((sum, [name, value]) => sum + name.length + sizeOf(value), 0);
}

export const MAX_ITEM_BYTES = 400 * 1024;
