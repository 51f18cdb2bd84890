import { readFileSync, statSync } from "node:fs";

/** A price is asked for with each request to a model, so the file is looked at no more often than this. */
const RECHECK_MS = 2_000;

/** A file that a long-lived process reads again when it changes. */
export class ChangingFile<T> {
  #checkedAt = Number.NEGATIVE_INFINITY;
  #version: string | undefined;
  #value: T | undefined;

  constructor(
    private readonly path: string,
    private readonly parse: (json: unknown) => T,
  ) {}

  /** Undefined if the file is not there, or has a fault, which is explained once. */
  get value(): T | undefined {
    if (Date.now() - this.#checkedAt < RECHECK_MS) return this.#value;
    this.#checkedAt = Date.now();
    try {
      const stats = statSync(this.path, { throwIfNoEntry: false });
      const version = stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
      if (version === this.#version) return this.#value;
      this.#version = version;
      this.#value = undefined;
      if (stats) this.#value = this.parse(JSON.parse(new TextDecoder().decode(readFileSync(this.path))));
    } catch (error) {
      console.error(`runfeed: ${this.path}: ${(error as Error).message}. None of its prices is used.`);
    }
    return this.#value;
  }
}
