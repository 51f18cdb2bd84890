interface Waiting<I, O> {
  item: I;
  resolve(result: O): void;
  reject(error: unknown): void;
}

/** Handles a key's items one batch at a time. Whatever arrives meanwhile makes up the next, so nothing waits idly. */
export function createBatcher<I, O>(
  maxItems: number,
  handle: (key: string, items: I[]) => Promise<O[]>,
): (key: string, item: I) => Promise<O> {
  const queues = new Map<string, Waiting<I, O>[]>();

  async function drain(key: string, queue: Waiting<I, O>[]): Promise<void> {
    while (queue.length) {
      const batch = queue.splice(0, maxItems);
      const results = handle(
        key,
        batch.map(({ item }) => item),
      );
      await Promise.all(
        batch.map(({ resolve, reject }, index) => results.then((all) => resolve(all[index] as O), reject)),
      );
    }
    queues.delete(key);
  }

  return (key, item) =>
    new Promise((resolve, reject) => {
      const queue = queues.get(key) ?? [];
      queue.push({ item, resolve, reject });
      if (queues.has(key)) return;
      queues.set(key, queue);
      queueMicrotask(() => drain(key, queue));
    });
}
