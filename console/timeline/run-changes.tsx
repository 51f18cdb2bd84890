import type { VNode } from "preact";
import type { Changes } from "../../lib/contract/changes.ts";
import { plural } from "../../lib/contract/words.ts";
import { changesCaveats, changesSummary, lineCounts } from "../../lib/view/changes.ts";
import { verbatim } from "../../lib/view/text.ts";

const SHORT_SHA = 7;

/** The files, commits and pull requests of a run. */
export function RunChanges({ changes }: { changes: Changes }): VNode {
  const { files, commits, pullRequests, branch, base, filesDropped, commitsDropped, pullRequestsDropped } = changes;
  const unlisted = Object.entries({ file: filesDropped, commit: commitsDropped, "pull request": pullRequestsDropped })
    .flatMap(([noun, count]) => (count ? plural(count, `more ${noun}`) : []))
    .join(", ");
  const notes = [...changesCaveats(changes), ...(unlisted ? [`Not stored: ${unlisted}.`] : [])];
  return (
    <details class="changes">
      <summary>
        Changes: <b>{changesSummary(changes)}</b>
        {branch && <span class="hint"> on {verbatim(branch)}</span>}
        {base && <span class="hint"> from {base.slice(0, SHORT_SHA)}</span>}
      </summary>
      <ul>
        {pullRequests.map((url) => (
          <li key={url}>
            <span class="hint">opened</span>
            <a href={url} target="_blank" rel="noreferrer">
              {url}
            </a>
          </li>
        ))}
        {commits.map(({ sha, subject, subjectDropped }) => (
          <li key={sha}>
            <span class="mono hint" title={sha}>
              {sha.slice(0, SHORT_SHA)}
            </span>
            <span>
              {verbatim(subject ?? "")}
              {subjectDropped ? "…" : ""}
            </span>
          </li>
        ))}
        {files.map((file) => (
          <li key={file.path}>
            <span class="hint">{file.status}</span>
            <span class="mono">
              {file.from && `${verbatim(file.from)} → `}
              {verbatim(file.path)}{" "}
              <span class="hint">{lineCounts(file) || (changes.source === "git" && "binary")}</span>
            </span>
          </li>
        ))}
      </ul>
      {notes.length > 0 && <p class="hint">{notes.join(" ")}</p>}
    </details>
  );
}
