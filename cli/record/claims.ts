import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { object, parseJson } from "../../lib/capture/json.ts";
import { isRunning, type ProcessInfo, processInfo, quietly } from "../../lib/capture/processes.ts";
import { digest } from "../../lib/contract/digest.ts";
import { homePath } from "../../recorder/home.ts";

const FORMAT_VERSION = 1;
const KEEP_MS = 90 * 86_400_000;
/** A wrapper finds a session within a look or two of its first line. */
const SEEK_WAIT_MS = 1_500;
const SEEK_POLL_MS = 50;
const HEAD_START_MS = 500;
const FRESH_MS = 5_000;

/** Where turns of an agent's session are recorded. */
export interface Place {
  instanceId: string;
  sessionId: string;
  /** They are part of this run, of a script that started the agent, and are no runs of their own. */
  foldedInto?: string;
}

/** Routes on one machine leave these for each other, so that a turn that several of them see is one run. */
interface Claim {
  place?: Place;
  /** The turns that began between these times. While `wrapper` runs, there is no upper limit. */
  from: number;
  until?: number;
  wrapper?: Pick<ProcessInfo, "pid" | "birth">;
  /** The same for wrappers of one command in one folder, whose sessions only their order tells apart. */
  command?: string;
}

/** With no session, the folder of the wrappers that have yet to find theirs. */
const folderFor = (agent: string, session?: string): string => homePath("claims", digest([agent, session]));

function claimsIn(folder: string): Claim[] {
  return (quietly(() => readdirSync(folder)) ?? []).flatMap((name) => {
    const stored = name.endsWith(".json") && quietly(() => readFileSync(join(folder, name), "utf8"));
    const claim = object(stored && parseJson(stored));
    return claim.version === FORMAT_VERSION ? (claim as unknown as Claim) : [];
  });
}

/** A claim only prevents a second copy of a run. No recording fails for want of one. */
function save(folder: string, name: string, claim: Claim): void {
  quietly(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const draft = join(folder, `${process.pid}.draft`);
    writeFileSync(draft, JSON.stringify({ version: FORMAT_VERSION, ...claim }), { mode: 0o600 });
    renameSync(draft, join(folder, `${name}.json`));
  });
}

const isHeld = ({ wrapper }: Claim): boolean => wrapper !== undefined && isRunning(wrapper);

/** Whether `run` or `tmux` is following the session, and so will see how its process ends. */
export const isWrapped = (agent: string, session: string): boolean => claimsIn(folderFor(agent, session)).some(isHeld);

/** Where another route has put the turn that began `at`. A wrapper's word outranks the hooks'. */
export function claimedPlace(agent: string, session: string, at: number): Place | undefined {
  const covering = claimsIn(folderFor(agent, session)).filter(
    (claim) => claim.from <= at && (at <= (claim.until ?? at) || isHeld(claim)),
  );
  return covering.sort((a, b) => Number(!a.wrapper) - Number(!b.wrapper) || b.from - a.from)[0]?.place;
}

/** `claimedPlace`, once a wrapper that is looking for its session has had time to find that it is this one. */
export async function claimOf(agent: string, session: string, at: number): Promise<Place | undefined> {
  const isSought = (): boolean => claimsIn(folderFor(agent)).some((claim) => claim.from <= at && isHeld(claim));
  const deadline = Date.now() + SEEK_WAIT_MS;
  while (Date.now() < deadline && !isWrapped(agent, session) && isSought()) await sleep(SEEK_POLL_MS);
  // The first run_start to arrive sets a run's labels and objective, and the wrapper's are the ones that were asked for.
  if (Date.now() - at < FRESH_MS && isWrapped(agent, session)) await sleep(HEAD_START_MS);
  return claimedPlace(agent, session, at);
}

/** Hooks claim the whole session, and do so before a prompt is in its file, where another route could see it first. */
export function claimForHooks(agent: string, session: string, place: Place): void {
  save(folderFor(agent, session), "hooks", { place, from: 0 });
}

/** What one wrapper says of one agent's process: first that it seeks the session, and then where it records it. */
export class WrapperClaim {
  readonly #wrapper = processInfo(process.pid) ?? { pid: process.pid, birth: "" };
  readonly #name: string;
  readonly #seeking: string;
  #from = Infinity;

  constructor(
    private readonly agent: string,
    private readonly from: number,
    private readonly command: string,
  ) {
    this.#name = `${process.pid}-${Math.round(from)}`;
    this.#seeking = join(folderFor(agent), `${this.#name}.json`);
    save(folderFor(agent), this.#name, { from, wrapper: this.#wrapper, command });
  }

  /** Its place among the wrappers of the same command that are still seeking, and how many they are. */
  queue(): { ahead: number; length: number } {
    const others = claimsIn(folderFor(this.agent)).filter(
      (claim) => claim.command === this.command && claim.wrapper?.pid !== process.pid && isHeld(claim),
    );
    const isAhead = ({ from, wrapper }: Claim): boolean => (from - this.from || (wrapper?.pid ?? 0) - process.pid) < 0;
    return { ahead: others.filter(isAhead).length, length: others.length + 1 };
  }

  /** Call it at each turn, so that the claim covers them all if this process is killed. */
  hold(session: string, place: Place, turnAt: number): void {
    this.#from = Math.min(this.#from, turnAt);
    save(folderFor(this.agent, session), this.#name, {
      place,
      from: this.#from,
      until: turnAt,
      wrapper: this.#wrapper,
    });
    this.stopSeeking();
  }

  stopSeeking(): void {
    quietly(() => rmSync(this.#seeking));
  }
}

export function forgetOldClaims(): void {
  for (const name of quietly(() => readdirSync(homePath("claims"))) ?? []) {
    const folder = homePath("claims", name);
    quietly(() => Date.now() - statSync(folder).mtimeMs > KEEP_MS && rmSync(folder, { recursive: true }));
  }
}
