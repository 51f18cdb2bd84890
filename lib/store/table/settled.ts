/** Like `Promise.all`, but it fails only once all have finished: Lambda freezes whatever is left running. */
export async function settled<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
