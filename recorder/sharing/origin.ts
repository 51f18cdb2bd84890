import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { AgentEvent } from "../../lib/capture/adapter.ts";
import { time } from "../../lib/capture/json.ts";
import { checkoutOf, repoLabels } from "../../lib/capture/repo.ts";
import { quietly } from "../system/files.ts";

/** How the user chose a recording: not at all, by naming a folder of sessions, or by naming the one command or file. */
export type Choice = "automatic" | "folder" | "named";

/** A folder that a run worked in, as it was then. Links and worktrees may be gone by the time that its events are sent. */
export interface Place {
  /** With its links resolved, and also as the main checkout has it if it is in a worktree. Empty if it is unknown. */
  paths: string[];
  /** As the agent gave it. */
  given?: string;
  repo?: string;
}

/** Where an event comes from. It goes with the event through the spool, and is never sent. */
export interface Origin {
  choice: Choice;
  /** When its run began. */
  at: number;
  /** The user asked for the history from this time on. */
  since?: number;
  /** Where its run began, and then each other folder that the run had worked in. */
  places: Place[];
}

export type TracedEvent = AgentEvent & { origin?: Origin };

/** The real path, as far as the path exists. */
export const realPath = (path: string): string =>
  quietly(() => realpathSync.native(path)) ??
  (dirname(path) === path ? path : join(realPath(dirname(path)), basename(path)));

/** `notedRepo` is the repository that the agent recorded, for a folder that is gone or on another machine. */
export function placeOf(folder: string | null | undefined, notedRepo?: string): Place {
  if (!folder || !isAbsolute(folder)) return { paths: [], repo: notedRepo };
  const path = realPath(folder);
  const checkout = checkoutOf(path);
  const inMain = checkout && join(realPath(checkout.main), relative(checkout.top, path));
  // A repository of dotfiles in the home folder is not the repository of every folder below it.
  const repo = checkout?.top === realPath(homedir()) ? undefined : (repoLabels(path).repo ?? notedRepo);
  return { paths: [...new Set([path, inMain ?? path])], given: resolve(folder), repo };
}

export type Chosen = Pick<Origin, "choice" | "since">;

/** Keeps track of the folders that each run of a session has worked in. */
export class Tracer {
  readonly #origins = new Map<unknown, Origin>();
  #lastRunId: unknown;

  /** `folder` is that of a run which states none. */
  constructor(
    private readonly chosen: Chosen = { choice: "automatic" },
    private readonly folder?: string,
  ) {}

  /** The event with its origin. An origin that it already has is added to its run's. */
  trace({ folder, ...event }: TracedEvent): TracedEvent & { origin: Origin } {
    const start = event.type === "run_start" ? event : undefined;
    const runId = event.runId ?? (start ? undefined : this.#lastRunId);
    if (start) this.#lastRunId = runId;
    const known = this.#origins.get(runId);
    const begin = (): Origin => {
      const place = placeOf(start?.cwd ?? this.folder, start?.labels?.repo);
      return { ...this.chosen, at: time(event.at) ?? Date.now(), places: [place] };
    };
    let origin = known ?? event.origin ?? begin();
    const isNew = (path: string | undefined): boolean => !origin.places.some(({ given }) => given === path);
    const visited = [folder, "cwd" in event ? event.cwd : undefined].flatMap((path) =>
      path && isAbsolute(path) && isNew(resolve(path)) ? placeOf(path) : [],
    );
    const added = [...(event.origin?.places ?? []).filter(({ given }) => given && isNew(given)), ...visited];
    if (added.length > 0) origin = { ...origin, places: [...origin.places, ...added] };
    this.#origins.set(runId, origin);
    return { ...(event as AgentEvent), origin };
  }
}
