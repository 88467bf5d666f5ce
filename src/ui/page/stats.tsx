import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { toOneLine } from "../../lib/text.js";
import { listPrRows, listReviewerRows, NO_STATS, STATS_NOTE } from "../../memory/rules/stats-table.js";
import type { StatsReport } from "../api.js";
import { Loading, PeriodSelect, useTitle } from "./parts.js";
import { useServer } from "./server.js";

export function Stats(): JSX.Element {
  const [since, setSince] = useState("365d");
  const { data, error } = useServer<StatsReport>(`stats?since=${since}`, { everyMs: 60_000 });
  useTitle("Stats");
  return (
    <>
      <div class="heading">
        <h1>Stats</h1>
        <PeriodSelect value={since} onChange={setSince} />
      </div>
      {(error || !data) && <Loading error={error} />}
      {data?.repositories.map((stats) => (
        <section key={stats.repository} class="card" aria-label={stats.repository}>
          <h2>{toOneLine(stats.repository)}</h2>
          <Table rows={listPrRows(stats)} />
          {stats.reviewers.length > 0 && <Table rows={listReviewerRows(stats)} />}
        </section>
      ))}
      {data && (data.repositories.length > 0 ? <p class="muted">{STATS_NOTE}</p> : <p class="empty">{NO_STATS}</p>)}
    </>
  );
}

function Table({ rows: [headings = [], ...rows] }: { rows: string[][] }): JSX.Element {
  return (
    <div class="wide figures">
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([name, ...cells]) => (
            <tr key={name}>
              <th scope="row">{name}</th>
              {cells.map((cell, index) => (
                <td key={headings[index + 1]}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
