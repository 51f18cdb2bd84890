import { createHash } from "node:crypto";
import { closeSync, openSync, readdirSync, readSync, type Stats, statSync } from "node:fs";
import { Decompress } from "fzstd";
import { isObject, type Json } from "../json.ts";
import { parseRecord } from "../records.ts";
import { lineSplitter } from "../splitters.ts";
import type { RecordSource } from "./store.ts";

const FIRST_CHUNK_BYTES = 32 * 1024;
const MAX_CHUNK_BYTES = 1024 * 1024;
const FINGERPRINT_BYTES = 8 * 1024;

export const statIfThere = (path: string): Stats | undefined => statSync(path, { throwIfNoEntry: false });

/** The names in a folder, which may not be there. */
export function namesIn(folder: string, recursive = false): string[] {
  try {
    return readdirSync(folder, { recursive, encoding: "utf8" }).sort();
  } catch {
    return [];
  }
}

/** Gives the bytes of a `.zst` file as they were, and any other's as they are. */
export function unpacker(path: string): (chunk: Uint8Array) => Uint8Array[] {
  if (!path.endsWith(".zst")) return (chunk) => [chunk];
  const unpacked: Uint8Array[] = [];
  const zstd = new Decompress((bytes) => unpacked.push(bytes.slice()));
  return (chunk) => {
    zstd.push(chunk);
    return unpacked.splice(0);
  };
}

const fingerprint = (head: Uint8Array, tail: Uint8Array): string =>
  createHash("sha256").update(head).update(tail).digest("base64url").slice(0, 16);

/** A hash of the start and the end of a file's first `length` bytes. Undefined if the file is not there. */
export function fingerprintOf(path: string, length: number): string | undefined {
  if (!statIfThere(path)) return undefined;
  const size = Math.min(length, FINGERPRINT_BYTES);
  const [head, tail] = [Buffer.alloc(size), Buffer.alloc(size)];
  const file = openSync(path, "r");
  try {
    readSync(file, head, 0, size, 0);
    readSync(file, tail, 0, size, length - size);
  } finally {
    closeSync(file);
  }
  return fingerprint(head, tail);
}

/** A file of JSON Lines that may be growing. A line is read once its end is there. */
export class JsonLines implements RecordSource {
  position = 0;
  unreadable = 0;
  /** The first and the last bytes that were read. */
  #head: Buffer = Buffer.alloc(0);
  #tail: Buffer = Buffer.alloc(0);
  /** The file as it was when those bytes were last compared with it. */
  #checked: string | undefined;
  readonly #lines = lineSplitter();
  readonly #decoder = new TextDecoder();
  readonly #unpack: (chunk: Uint8Array) => Uint8Array[];

  constructor(private readonly path: string) {
    this.#unpack = unpacker(path);
  }

  get fingerprint(): string {
    return fingerprint(this.#head, this.#tail);
  }

  /** It goes by content. A copy that is renamed over the file is no rewrite, and a longer file in its place can be one. */
  isRewritten(): boolean {
    const stats = this.position > 0 ? statIfThere(this.path) : undefined;
    const version = stats && [stats.ino, stats.size, stats.ctimeMs].join();
    if (!stats || version === this.#checked) return false;
    this.#checked = version;
    return (fingerprintOf(this.path, this.position) ?? this.fingerprint) !== this.fingerprint;
  }

  *read(until = Number.POSITIVE_INFINITY): Iterable<Json> {
    const stats = statIfThere(this.path);
    const end = Math.min(stats?.isFile() ? stats.size : 0, until);
    if (end <= this.position) return;
    const file = openSync(this.path, "r");
    try {
      for (let size = FIRST_CHUNK_BYTES; this.position < end; size = Math.min(size * 2, MAX_CHUNK_BYTES)) {
        const chunk = Buffer.allocUnsafe(Math.min(size, end - this.position));
        const length = readSync(file, chunk, 0, chunk.length, this.position);
        if (length === 0) return;
        this.position += length;
        this.#keepEnds(chunk.subarray(0, length));
        for (const bytes of this.#unpack(chunk.subarray(0, length))) {
          yield* this.#parse(this.#lines.push(this.#decoder.decode(bytes, { stream: true })));
        }
      }
    } finally {
      closeSync(file);
    }
  }

  rest(): Json[] {
    return [...this.#parse(this.#lines.end())];
  }

  #keepEnds(bytes: Buffer): void {
    const room = FINGERPRINT_BYTES - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, bytes.subarray(0, room)]);
    this.#tail = Buffer.concat([this.#tail, bytes.subarray(-FINGERPRINT_BYTES)]).subarray(-FINGERPRINT_BYTES);
  }

  *#parse(lines: (string | null)[]): Iterable<Json> {
    for (const line of lines) {
      const record = line && parseRecord(line);
      if (isObject(record)) yield record;
      else this.unreadable++;
    }
  }
}

/** A file's first record that `wanted` accepts, if it is there yet and can be read. */
export function firstRecord(path: string, wanted: (record: Json) => boolean = () => true): Json | undefined {
  try {
    for (const record of new JsonLines(path).read(MAX_CHUNK_BYTES)) if (wanted(record)) return record;
  } catch {
    // Whoever reads the file for its events reports why it cannot be read.
  }
  return undefined;
}
