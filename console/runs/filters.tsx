import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { RunStatusFilter } from "../../lib/contract/runs.ts";
import { Typed } from "../parts/typed.tsx";
import { type Query, withQuery } from "../places.ts";
import { isDay, labelOf } from "./query.ts";

const STATUSES: Record<RunStatusFilter | "", string> = {
  "": "Any status",
  open: "Open",
  succeeded: "Succeeded",
  failed: "Failed",
  cancelled: "Cancelled",
  lost: "Lost",
};
const MORE_FILTERS = ["instance_id", "session_id", "label", "commit", "pr", "until"];
const PERIODS = { all: "Any time", "1d": "Today", "7d": "Last 7 days", "30d": "Last 30 days", "90d": "Last 90 days" };

/** Changes some of the filters of the screen at `link`. Back undoes a filter, but not each letter of one. */
export function changeFilters(link: string, query: Query, change: Query, isTyped = false): void {
  const address = withQuery(link, { ...query, pages: undefined, ...change });
  if (isTyped && Object.keys(change).every((name) => query[name])) location.replace(address);
  else location.assign(address);
}

interface FiltersProps {
  /** The screen's address, and the filters in it. */
  link: string;
  query: Query;
  /** The period when the address names none. */
  since?: string;
  children?: ComponentChildren;
}

export function Filters({ link, query, since = "all", children }: FiltersProps): VNode {
  const [isExpanded, setExpanded] = useState(false);
  const hasMore = MORE_FILTERS.some((name) => query[name]) || isDay(query.since);

  const typed = (name: string, label: string, placeholder?: string): VNode => (
    <span class="named">
      <span aria-hidden="true">{label}</span>
      <Typed
        label={label}
        placeholder={placeholder}
        value={query[name]}
        onChange={(text) => {
          setExpanded(isExpanded || hasMore);
          changeFilters(link, query, { [name]: text }, true);
        }}
      />
    </span>
  );

  const menu = (name: string, label: string, options: Record<string, string>, value: string): VNode => (
    <select
      aria-label={label}
      value={value}
      onChange={(event) => changeFilters(link, query, { [name]: event.currentTarget.value })}
    >
      {Object.entries({ ...options, [value]: options[value] ?? value }).map(([option, words]) => (
        <option key={option} value={option}>
          {words}
        </option>
      ))}
    </select>
  );

  const day = (name: string, label: string): VNode => (
    <label class="named">
      {label}
      <input
        type="date"
        value={isDay(query[name]) ? query[name] : ""}
        onChange={(event) => changeFilters(link, query, { [name]: event.currentTarget.value }, true)}
      />
    </label>
  );

  return (
    <search class="filters">
      {children}
      {menu("status", "Status", STATUSES, query.status ?? "")}
      {menu("since", "Period", PERIODS, query.since ?? since)}
      {typed("agent", "Agent")}
      {typed("label.repo", "Repo")}
      {!hasMore && (
        <button type="button" class="link" aria-expanded={isExpanded} onClick={() => setExpanded(!isExpanded)}>
          {isExpanded ? "Fewer filters" : "More filters"}
        </button>
      )}
      {Object.keys(query).some((name) => name !== "pages" && name !== "show") && <a href={link}>Clear</a>}
      {(isExpanded || hasMore) && (
        <div class="filters">
          {typed("instance_id", "Instance")}
          {typed("session_id", "Session")}
          {typed("label", "Label", "branch=main")}
          {typed("commit", "Commit", "3f9a2c1")}
          {typed("pr", "Pull request", "URL")}
          {day("since", "From")}
          {day("until", "To")}
          {query.label && !labelOf(query.label) && <span class="hint">Write the label as name=value.</span>}
        </div>
      )}
    </search>
  );
}
