import { parseJson, serialise } from "../capture/json.ts";
import { digest } from "../contract/digest.ts";
import type { InputEvent } from "../contract/events.ts";
import { fitChanges, mapChangesText } from "../contract/fit-changes.ts";
import { MAX_NAME_CHARS, MAX_PATHS_BYTES } from "../contract/limits.ts";
import { firstChars, itemsWithin, lastChars } from "../contract/text.ts";
import { TEXT_FIELDS } from "../contract/text-fields.ts";
import { isNoSecret, isWordLike } from "../scrub/literals.ts";
import { isSecretName, scrubber } from "../scrub/scrub.ts";

/** The values of the variables whose names say that they are secret. */
export function environmentSecrets(env: Record<string, string | undefined> = process.env): string[] {
  return Object.entries(env).flatMap(([name, value]) =>
    value && isSecretName(name) && !isNoSecret(name, value) ? [value] : [],
  );
}

/** `event` as it may leave the process: scrubbed, then cut to what the service keeps, with each cut counted. */
export function capture<Event extends InputEvent>(event: Event, secrets: readonly string[]): Event {
  const scrub = scrubber(secrets);
  const safe: Record<string, unknown> = { ...event };
  for (const { field, cap } of TEXT_FIELDS) {
    const value = safe[field];
    if (value == null) continue;
    const clean = scrub(typeof value === "string" ? value : serialise(value));
    safe[field] = clean;
    if (clean.length <= cap) continue;
    const kept = event.type === "terminal" ? lastChars(clean, cap) : firstChars(clean, cap);
    // A slice would keep the whole text in memory for as long as the event waits.
    safe[field] = structuredClone(kept);
    safe[`${field}Dropped`] = Number(safe[`${field}Dropped`] ?? 0) + clean.length - kept.length;
  }
  if ("paths" in event && event.paths) {
    const paths = itemsWithin(
      event.paths.map((path) => scrub(path)),
      MAX_PATHS_BYTES,
    );
    safe.paths = paths;
    safe.pathsDropped = event.paths.length - paths.length + (event.pathsDropped ?? 0) || undefined;
  }
  if ("changes" in event && event.changes) safe.changes = fitChanges(mapChangesText(event.changes, scrub));
  for (const field of ["labels", "links", "usage", "checks"]) {
    if (safe[field] == null) continue;
    // Subscriptions and checks match these exactly, so a password that is also a word must not change them.
    safe[field] = parseJson(scrubber(secrets.filter((secret) => !isWordLike(secret)))(serialise(safe[field])));
  }
  for (const field of ["runId", "callId", "parentCallId", "tool"]) {
    const name = safe[field];
    if (typeof name !== "string" || name.length <= MAX_NAME_CHARS) continue;
    safe[field] = `${firstChars(scrub(name), MAX_NAME_CHARS / 2)}…${digest([name])}`;
  }
  return safe as Event;
}
