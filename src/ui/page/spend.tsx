import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { formatCost, formatUsd, plural, toOneLine } from "../../lib/text.js";
import type { SpendReport, SpendRow } from "../api.js";
import { ErrorMessage, PeriodSelect, ShowMore, useTitle } from "./parts.js";
import { useServer } from "./server.js";

export function Spend(): JSX.Element {
  const [since, setSince] = useState("30d");
  const { data, error } = useServer<SpendReport>(`spend?since=${since}`, { everyMs: 15_000 });
  useTitle("Spend");
  return (
    <>
      <div class="heading">
        <h1>Spend</h1>
        <PeriodSelect value={since} onChange={setSince} />
      </div>
      <ErrorMessage text={error} />
      {data ? <Report report={data} /> : !error && <p class="empty">Loading…</p>}
    </>
  );
}

function Report({ report }: { report: SpendReport }): JSX.Element {
  const { total_usd, last_24_hours_usd, host_ceiling_usd, usd_per_merged_pr, merged_prs } = report;
  return (
    <>
      <dl class="card totals">
        <Total name="In all" figure={formatUsd(total_usd)} note={describeLabels(report)} />
        <Total
          name="Last 24 hours"
          figure={formatUsd(last_24_hours_usd)}
          note={host_ceiling_usd === null ? "no ceiling" : `of ${formatUsd(host_ceiling_usd)}`}
        />
        <Total
          name="Per merged PR"
          figure={usd_per_merged_pr === null ? "–" : formatUsd(usd_per_merged_pr)}
          note={`${plural(merged_prs.length, "PR")} merged`}
        />
      </dl>
      {report.by_day.length === 0 && <p class="empty">Nothing was spent in this period.</p>}
      <Chart title="By day" rows={report.by_day.toReversed()} />
      <Chart title="By repository" rows={report.by_repository} />
      <Chart title="By story" rows={report.by_story} />
      <Chart title="By role" rows={report.by_role} />
      <Chart title="By model" rows={report.by_model} />
      <Chart title="Merged PRs" rows={merged_prs} />
    </>
  );
}

function describeLabels({ estimated, list_price_equivalent }: SpendReport): string {
  return [estimated ? "partly estimated" : [], list_price_equivalent ? "list-price equivalent" : []].flat().join(", ");
}

function Total({ name, figure, note }: Record<"name" | "figure" | "note", string>): JSX.Element {
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        <strong>{figure}</strong> <span class="muted">{note}</span>
      </dd>
    </div>
  );
}

function Chart({ title, rows }: { title: string; rows: SpendRow[] }): JSX.Element | null {
  if (rows.length === 0) return null;
  const most = rows.reduce((highest, { usd }) => Math.max(highest, usd), Number.MIN_VALUE);
  return (
    <section class="card chart" aria-label={title}>
      <h2>{title}</h2>
      <ShowMore items={rows} step={10}>
        {(shown) => (
          <ul>
            {shown.map(({ name, usd, estimated, list_price_equivalent }, index) => (
              <li key={index}>
                <span>{toOneLine(name)}</span>
                <span>{formatCost({ usd, estimated, subscription: list_price_equivalent })}</span>
                <span class="share" aria-hidden="true" style={{ width: `${(100 * usd) / most}%` }} />
              </li>
            ))}
          </ul>
        )}
      </ShowMore>
    </section>
  );
}
