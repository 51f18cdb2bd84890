import { sep } from "node:path";
import type { Origin, Place } from "./origin.ts";

/** A folder with all below it, a pattern of repositories, or with neither, every session. */
export interface Scope {
  folder?: string;
  repos?: string;
}

export interface ShareRule extends Scope {
  /** The address of the service that it belongs to, or `own`. */
  service: string;
  metadata?: boolean;
  addedAt: number;
}

/** The rules that hold for one service. */
export interface Policy {
  /** With none of its own, a service gets every session that is not excluded. */
  needsRule: boolean;
  shares: ShareRule[];
  exclusions: Scope[];
}

/** How much of an event may leave the machine. */
export type Level = "all" | "metadata" | "none";

const isUnder = (path: string, folder: string): boolean =>
  (path + sep).startsWith(folder.endsWith(sep) ? folder : folder + sep);

/** A pattern has only letters, digits, `_`, `-`, `.`, one `/` and `*`. */
const matchesRepo = (pattern: string, repo: string): boolean =>
  new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", "[^/]*")}$`, "i").test(repo);

/** A link that leads out of a shared folder is not shared. But a rule that restricts covers the link's own path too. */
export function covers({ folder, repos }: Scope, { paths, given, repo }: Place, restricts: boolean): boolean {
  if (repos) return repo !== undefined && matchesRepo(repos, repo);
  return !folder || [...paths, ...(restricts && given ? [given] : [])].some((path) => isUnder(path, folder));
}

function levelAt(place: Place, { choice, at, since = Infinity }: Origin, policy: Policy): Level {
  if (choice !== "named" && policy.exclusions.some((scope) => covers(scope, place, true))) return "none";
  const isCurrent = ({ addedAt }: ShareRule): boolean => choice !== "automatic" || at >= Math.min(addedAt, since);
  const sharing = policy.shares.filter((rule) => covers(rule, place, false) && isCurrent(rule));
  if (choice === "automatic" && policy.needsRule && sharing.length === 0) return "none";
  // Only a narrower rule lifts one for metadata: a folder below its folder, or any place where it is for all.
  const isLifted = ({ folder, repos }: Scope): boolean =>
    sharing.some(
      (rule) =>
        !rule.metadata && !repos && (folder ? rule.folder && isUnder(rule.folder, folder) : rule.folder || rule.repos),
    );
  return policy.shares.some((rule) => rule.metadata && covers(rule, place, true) && !isLifted(rule))
    ? "metadata"
    : "all";
}

/**
 * A run is sent or not by the folder in which it began. Once it has worked in a folder whose text is not shared, the
 * rest of it goes as metadata, so that it still ends and is counted.
 */
export function levelOf(origin: Origin, policy: Policy): Level {
  const [first = "none", ...later] = origin.places.map((place) => levelAt(place, origin, policy));
  return first === "all" && later.some((level) => level !== "all") ? "metadata" : first;
}
