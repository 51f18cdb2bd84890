import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Stats, Totals } from "../../lib/contract/stats.ts";
import { tokensOf, unpricedNote } from "../../lib/view/spend.ts";
import { type Api, useApi } from "../api.ts";
import { useTitle } from "../hooks.ts";
import { Choices } from "../parts/badges.tsx";
import { Empty, Failure, Indexing, Loading } from "../parts/notices.tsx";
import { type Query, RUNS_LINK, SPEND_LINK, withQuery } from "../places.ts";
import { usePolled } from "../polled.ts";
import { EstimateNote } from "../runs/figures.tsx";
import { changeFilters, Filters } from "../runs/filters.tsx";
import { filterOf } from "../runs/query.ts";
import { DayChart, GroupTable } from "./charts.tsx";
import { costIn, leftOutOf, MEASURES, type Measure, sumOf, tokensIn } from "./measures.ts";

const POLL_MS = 120_000;
const DEFAULT_PERIOD = "30d";
const GROUPS_AT_FIRST = 10;
const MEASURE_NAMES = Object.keys(MEASURES) as (keyof typeof MEASURES)[];

async function readStats(
  api: Api,
  filter: Query,
  signal: AbortSignal,
): Promise<Record<"day" | "repo" | "agent" | "model", Stats>> {
  const tz = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const by = (group_by: string): Promise<Stats> =>
    api("GET", "v1/stats", { query: { ...filter, group_by, tz }, signal });
  const [day, repo, agent, model] = await Promise.all([by("day"), by("label.repo"), by("agent"), by("model")]);
  return { day, repo, agent, model };
}

export function SpendScreen({ query }: { query: Query }): VNode {
  const api = useApi();
  const { show, ...asked }: Query = { since: DEFAULT_PERIOD, ...query };
  const filter = filterOf(asked);
  const { value, error } = usePolled({
    name: withQuery("spend", filter),
    load: (signal) => readStats(api, filter, signal),
    everyMs: POLL_MS,
  });
  const chosen = MEASURE_NAMES.find((name) => name === show) ?? "Cost";
  const measure = MEASURES[chosen];
  const runsOf = (narrowed: Query): string => withQuery(RUNS_LINK, { ...asked, ...narrowed });
  useTitle("Spend");

  return (
    <main class="page">
      <h1 class="spoken">Spend</h1>
      <Filters link={SPEND_LINK} query={query} since={DEFAULT_PERIOD} />
      <Failure error={error} />
      {!value && !error && <Loading />}
      {value?.day.complete === false && <Indexing />}
      {value?.day.total.runs === 0 && <Empty title="No runs to count">Try a longer period, or fewer filters.</Empty>}
      {value && value.day.total.runs > 0 && (
        <>
          <Tiles total={value.day.total} unpricedModels={value.day.unpricedModels} />
          <section class="card chart" aria-label="By day">
            <div class="heading">
              <h2 class="subheading">By day</h2>
              <Legend measure={measure} total={value.day.total} />
              <Choices
                name="Measure"
                options={MEASURE_NAMES}
                value={chosen}
                onChange={(name) => changeFilters(SPEND_LINK, query, { show: name })}
              />
            </div>
            <DayChart groups={value.day.groups} measure={measure} />
            <Dropped stats={value.day} />
            <details>
              <summary>Each day's numbers</summary>
              <GroupTable
                name="Day"
                groups={value.day.groups.toSorted((a, b) => Date.parse(b.key ?? "") - Date.parse(a.key ?? ""))}
                measure={measure}
                linkTo={(day) => runsOf({ since: day, until: day })}
              />
            </details>
          </section>
          <Ranking name="Repo" stats={value.repo} measure={measure} linkTo={(repo) => runsOf({ "label.repo": repo })} />
          <Ranking name="Agent" stats={value.agent} measure={measure} linkTo={(agent) => runsOf({ agent })} />
          <Ranking name="Model" stats={value.model} measure={measure} />
        </>
      )}
    </main>
  );
}

function Tiles({ total, unpricedModels }: { total: Totals; unpricedModels: string[] | undefined }): VNode {
  const outcomes = MEASURES.Outcomes.parts(total).filter(([, , count]) => count);
  const tiles = [
    ["Cost", costIn(total), leftOutOf(total) && `Leaves out ${leftOutOf(total)}`],
    ["Tokens", tokensIn(total), total.tokens && tokensOf(total.tokens)],
    [
      "Runs",
      total.runs.toLocaleString("en"),
      outcomes.map(([name, , count]) => `${count.toLocaleString("en")} ${name}`).join(", "),
    ],
  ];
  return (
    <div>
      <dl class="tiles">
        {tiles.map(([name, figure, about]) => (
          <div class="card" key={name}>
            <dt>{name}</dt>
            <dd class="total">{figure}</dd>
            <dd class="hint">{about}</dd>
          </div>
        ))}
      </dl>
      {total.estimated > 0 && <EstimateNote />}
      {unpricedModels && <p class="hint">{unpricedNote(unpricedModels)}</p>}
    </div>
  );
}

function Legend({ measure, total }: { measure: Measure; total: Totals }): VNode {
  const parts = measure.parts(total);
  return (
    <span class="legend">
      {parts.length > 1 &&
        parts.map(([name, tone]) => (
          <span key={name} class={tone}>
            {name}
          </span>
        ))}
    </span>
  );
}

function Ranking(props: { name: string; stats: Stats; measure: Measure; linkTo?(key: string): string }): VNode {
  const { name, stats, measure, linkTo } = props;
  const [isWhole, setWhole] = useState(false);
  const ranked = stats.groups.toSorted((a, b) => sumOf(measure.parts(b)) - sumOf(measure.parts(a)));
  return (
    <section class="card chart" aria-label={`By ${name.toLowerCase()}`}>
      <GroupTable
        name={name}
        groups={isWhole ? ranked : ranked.slice(0, GROUPS_AT_FIRST)}
        measure={measure}
        linkTo={linkTo}
      />
      <Dropped stats={stats} />
      {ranked.length > GROUPS_AT_FIRST && (
        <button type="button" class="link more" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? "Show fewer" : `Show all ${ranked.length}`}
        </button>
      )}
    </section>
  );
}

function Dropped({ stats: { groupsDropped } }: { stats: Stats }): VNode | null {
  return groupsDropped ? <p class="hint">{groupsDropped} more are counted in the total, and not listed.</p> : null;
}
