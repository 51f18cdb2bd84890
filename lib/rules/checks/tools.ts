import { posix, win32 } from "node:path";
import { crc32 } from "node:zlib";
import type { Location, RuleTools } from "../../checks/check.ts";
import { REDACTED } from "../../contract/text.ts";
import { parseScript } from "./shell.ts";

/** Stands in for a folder that the run did not state. No real path is inside it. */
const UNSTATED = "/\0";
const WINDOWS_PATH = /^(?:[A-Za-z]:[\\/]|\\\\)/;
/** A shell would expand these, to a path that the call does not show. */
const EXPANDS = /[$`{]|^~|[*?[].*\.\./;

const pathsFor = (folder: string): typeof posix => (WINDOWS_PATH.test(folder) ? win32 : posix);

function locate(folder: string, route: readonly (string | undefined)[]): Location {
  const paths = pathsFor(folder);
  // An absolute path does not depend on how the shell got to where it is.
  const known = route.slice(
    Math.max(
      route.findLastIndex((path) => path && paths.isAbsolute(path)),
      0,
    ),
  );
  const isPlain = (path: string | undefined): path is string =>
    path !== undefined &&
    !EXPANDS.test(path) &&
    !path.includes(REDACTED) &&
    (paths === win32 || !WINDOWS_PATH.test(path));
  if (!known.every(isPlain)) return "unknown";

  const target = paths.resolve(folder, ...known);
  const isWithin = (parent: string, child: string): boolean => {
    const path = paths.relative(parent, child);
    return !paths.isAbsolute(path) && path.split(paths.sep)[0] !== "..";
  };
  if (isWithin(folder, target)) return paths.relative(folder, target) ? "inside" : "top";
  // A parent of the folder holds it, and so may a pattern. A path with the folder's name in it may be a link to it.
  const mayReachIt =
    isWithin(target.replace(/[^\\/]*[*?[].*/, ""), folder) || target.split(paths.sep).includes(paths.basename(folder));
  return folder === UNSTATED || mayReachIt || /^\/(?:proc|dev)\//.test(target) ? "unknown" : "outside";
}

/** What the rules of a run that works in `cwd` are given. */
export function toolsFor(cwd: string | undefined): RuleTools {
  const folder = cwd !== undefined && pathsFor(cwd).isAbsolute(cwd) ? cwd : UNSTATED;
  const paths = pathsFor(folder);
  return {
    parse: parseScript,
    locate: (route) => locate(folder, route),
    relative: (route) => paths.relative(folder, paths.resolve(folder, ...route)).replaceAll(paths.sep, "/"),
    checksum: crc32,
  };
}
