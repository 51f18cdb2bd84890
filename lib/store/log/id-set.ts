const HASH_BYTES = 8;
const SEQ_BYTES = 5;
const POINTER_BYTES = HASH_BYTES + SEQ_BYTES;

/** 64-bit hashes, in hex. An id only says "seen"; a pointer also points at a row. */
export interface IdSet {
  ids: Set<string>;
  pointers: Map<string, number>;
}

export interface IdAttributes {
  ids?: Uint8Array;
  /** The pointers, under the name that they are stored by. */
  marks?: Uint8Array;
}

export const emptyIds = (): IdSet => ({ ids: new Set(), pointers: new Map() });

export const sizeOf = ({ ids, pointers }: IdSet): number => ids.size + pointers.size;

/** Adds `newer` to `set`. Where both hold a pointer, the newer one wins. */
export function absorb(set: IdSet, newer: IdSet | undefined): IdSet {
  for (const id of newer?.ids ?? []) set.ids.add(id);
  for (const [hash, seq] of newer?.pointers ?? []) set.pointers.set(hash, seq);
  return set;
}

export function encodeIds({ ids, pointers }: IdSet): IdAttributes {
  const packed = Buffer.alloc(pointers.size * POINTER_BYTES);
  let offset = 0;
  for (const [hash, seq] of pointers) {
    packed.write(hash, offset, "hex");
    offset = packed.writeUIntBE(seq, offset + HASH_BYTES, SEQ_BYTES);
  }
  return {
    ids: ids.size ? Buffer.from([...ids].join(""), "hex") : undefined,
    marks: pointers.size ? packed : undefined,
  };
}

export function decodeIds(item: IdAttributes, into = emptyIds()): IdSet {
  const ids = Buffer.from(item.ids ?? []);
  for (let at = 0; at < ids.length; at += HASH_BYTES) into.ids.add(ids.toString("hex", at, at + HASH_BYTES));
  const pointers = Buffer.from(item.marks ?? []);
  for (let at = 0; at < pointers.length; at += POINTER_BYTES) {
    into.pointers.set(pointers.toString("hex", at, at + HASH_BYTES), pointers.readUIntBE(at + HASH_BYTES, SEQ_BYTES));
  }
  return into;
}

export const countIds = (item: IdAttributes): number => (item.ids?.length ?? 0) / HASH_BYTES;
export const countPointers = (item: IdAttributes): number => (item.marks?.length ?? 0) / POINTER_BYTES;
