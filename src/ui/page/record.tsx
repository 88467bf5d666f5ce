import type { JSX } from "preact";
import { formatCost, formatUsd, printable, toOneLine } from "../../lib/text.js";
import type { TimelineEntry } from "../../run/rules/details.js";
import type { RunDetails } from "../api.js";
import { EvidenceTable } from "./evidence.js";
import { Badge, Prose } from "./parts.js";

const MARKS = { good: "✓", bad: "✕", plain: "•" };
const distinct = <T,>(values: T[]) => [...new Set(values)];

export function Timeline({ timeline }: Pick<RunDetails, "timeline">): JSX.Element {
  if (timeline.length === 0) return <p class="empty">No step has finished yet.</p>;
  const longest = Math.max(1, ...timeline.map(({ seconds }) => seconds));
  return (
    <>
      {distinct(timeline.map(({ round }) => round)).map((round) => (
        <section key={round} class="round">
          <h2>{round === 0 ? "Before the first round" : `Round ${round}`}</h2>
          <ol>
            {timeline.flatMap((entry) =>
              entry.round === round ? <Step key={entry.at + entry.text} entry={entry} longest={longest} /> : [],
            )}
          </ol>
        </section>
      ))}
    </>
  );
}

function Step({ entry, longest }: { entry: TimelineEntry; longest: number }): JSX.Element {
  const { at, text, tone, seconds, more } = entry;
  return (
    <li class={tone}>
      <span class="mark" aria-hidden="true">
        {MARKS[tone]}
      </span>
      {more ? (
        <details>
          <summary>{toOneLine(text)}</summary>
          <pre>{printable(more)}</pre>
        </details>
      ) : (
        <div>{toOneLine(text)}</div>
      )}
      <span class="bar" aria-hidden="true">
        <span style={{ width: `${(100 * seconds) / longest}%` }} />
      </span>
      <time dateTime={at}>{new Date(at).toLocaleTimeString([], { timeStyle: "short" })}</time>
    </li>
  );
}

export function Criteria({ criteria, evidence, story }: RunDetails & { story: string }): JSX.Element {
  return (
    <>
      <EvidenceTable evidence={evidence} />
      {criteria.map(({ id, text, claims }) => (
        <article key={id} class="card">
          <h2>
            <code>{id}</code> {toOneLine(text)}
          </h2>
          {claims.length === 0 && <p class="muted">Nobody has mapped it yet.</p>}
          <dl class="point">
            {claims.map(({ who, round, verdict, evidence, test }) => (
              <div key={who}>
                <dt>{who}</dt>
                <dd>
                  <Badge tone={verdict === "met" ? "good" : "warn"}>{verdict ?? "no verdict"}</Badge>{" "}
                  <span class="muted">in round {round}</span>
                  <Prose text={`Evidence: ${evidence}\nTest: ${test}`} />
                </dd>
              </div>
            ))}
          </dl>
        </article>
      ))}
      <details>
        <summary>The story</summary>
        <pre>{printable(story)}</pre>
      </details>
    </>
  );
}

export function Costs({ costs, total }: Pick<RunDetails, "costs" | "total">): JSX.Element {
  return (
    <>
      <p>
        <strong>In all: {formatCost(total)}</strong>
      </p>
      {costs.length === 0 ? <p class="empty">No turn has finished yet.</p> : <CostTable costs={costs} />}
    </>
  );
}

function CostTable({ costs }: Pick<RunDetails, "costs">): JSX.Element {
  const rounds = distinct(costs.map(({ round }) => round));
  const roles = distinct(costs.map(({ role }) => role));
  function sum(role?: string, round?: number): string {
    const turns = costs.filter((turn) => (role ?? turn.role) === turn.role && (round ?? turn.round) === turn.round);
    const known = formatUsd(turns.reduce((total, { usd }) => total + (usd ?? 0), 0));
    return turns.length === 0 ? "" : turns.some(({ usd }) => usd === null) ? `${known} + unknown` : known;
  }
  return (
    <div class="wide">
      <table>
        <thead>
          <tr>
            <th scope="col">Round</th>
            {roles.map((role) => (
              <th key={role} scope="col">
                {role}
                <div class="muted">
                  {distinct(costs.flatMap((turn) => (turn.role === role ? turn.model : []))).join(", ")}
                </div>
              </th>
            ))}
            <th scope="col">All</th>
          </tr>
        </thead>
        <tbody>
          {[...rounds, undefined].map((round) => (
            <tr key={round ?? "all"}>
              <th scope="row">{round ?? "All"}</th>
              {[...roles, undefined].map((role) => (
                <td key={role ?? "all"}>{sum(role, round)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
