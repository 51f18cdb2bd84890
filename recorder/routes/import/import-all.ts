import { drain } from "../../../lib/client/drain.ts";
import { homeSpool } from "../../session/spool.ts";
import { refreshTenantPrices } from "../../tenant-prices.ts";
import { type FileReport, type ImportOptions, importFile, type ReadFile } from "./import-file.ts";
import { FormatError } from "./records.ts";
import type { Source } from "./sources.ts";
import { emptinessOf, storedAlone, storedParent, subagentOf } from "./stored-rows.ts";

/** How many files may be on their way to the service while the next is read. */
const MAX_SENDING_FILES = 4;
/** For more than these, it is worth asking first whether an instance holds anything. */
const FEW_FILES = 10;

export interface ImportListener {
  progressOf(source: Source): { show(bytes: number): void; clear(): void };
  imported(report: FileReport): void;
  /** The file is at fault, and not the service. The import goes on unless this throws. */
  skipped(source: Source, error: Error): void;
}

/** Imports each source, and reports them in order. Subagents' files come last, unless their parents included them. */
export async function importAll(sources: Source[], options: ImportOptions, listener: ImportListener): Promise<void> {
  // What hooks have spooled goes first, so that a transcript is compared with all of it.
  await drain(options.client, homeSpool(), { retry: { attempts: 1 } });
  await refreshTenantPrices();
  const wasEmpty = sources.length > FEW_FILES ? emptinessOf(options.client) : undefined;
  const standsAlone = await storedAlone({ ...options, wasEmpty }, sources);
  const readWithParent = new Set<string | undefined>();
  const sending = new Map<string, Promise<unknown>>();
  const unreported: ReadFile[] = [];

  async function reportAllBut(count: number): Promise<void> {
    for (const read of unreported.splice(0, unreported.length - count)) {
      const sessions = await read.sessions.catch((error: Error) => {
        throw new Error(`${read.file}: ${error.message}`);
      });
      listener.imported({ ...read, sessions });
    }
  }

  async function importOne(source: Source): Promise<void> {
    const progress = listener.progressOf(source);
    try {
      const settings = { ...options, standsAlone, wasEmpty, sending, onProgress: progress.show };
      const read = await importFile(source, settings).finally(progress.clear);
      for (const path of read.subagents) readWithParent.add(path);
      unreported.push(read);
    } catch (error) {
      await reportAllBut(0);
      if (error instanceof FormatError || "syscall" in (error as Error)) listener.skipped(source, error as Error);
      else throw new Error(`${source.name}: ${(error as Error).message}`);
    }
    await reportAllBut(MAX_SENDING_FILES);
  }

  for (const source of sources.filter((source) => !subagentOf(source))) await importOne(source);
  for (const source of sources.filter(subagentOf)) {
    const path = source.ref?.path ?? "";
    const isPlaced = readWithParent.has(path) || standsAlone.has(path) || options.session;
    const parent = isPlaced ? undefined : await storedParent({ ...options, wasEmpty }, source);
    if (parent && !sources.some(({ ref }) => ref?.path === parent.ref?.path)) await importOne(parent);
    if (!readWithParent.has(path)) await importOne(source);
  }
  await reportAllBut(0);
}
