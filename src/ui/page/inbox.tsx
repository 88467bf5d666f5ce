import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { oneLine } from "../../lib/text.js";
import type { Asking, Listing, Row } from "../api.js";
import { Decision, Unsent } from "./controls.js";
import { useDrafts } from "./drafts.js";
import { Facts, Outside, Prose, Some, State, Trouble } from "./parts.js";
import { toRunPath, useServer } from "./server.js";

type Group = "waiting" | "live" | "delivered" | "earlier";

function chooseGroup({ stage, resume_after, phase, kind, watch, needs_you }: Row): Group {
  if (stage || resume_after) return "live";
  if (needs_you || (phase === "delivered" && watch?.state === "needs_human")) return "waiting";
  return phase === "delivered" && kind === "story" ? "delivered" : "earlier";
}

const TITLES = { live: "Running", delivered: "Delivered", earlier: "Other runs" };

export function Inbox({ say }: { say(text: string): void }): JSX.Element {
  const { data, error, refresh } = useServer<Listing>("runs", { everyMs: 2000 });
  const [filter, setFilter] = useState("");
  const drafts = useDrafts();
  const positions = useRef(new Map<string, number>()).current;
  const count = data?.runs.filter((run) => chooseGroup(run) === "waiting").length;
  useEffect(() => {
    document.title = count ? `(${count}) story-develop` : "story-develop";
  }, [count]);
  if (!data) return error ? <Trouble text={error} /> : <p class="empty">Loading…</p>;

  const words = filter.toLowerCase().split(/\s+/);
  const fits = (run: Row) =>
    words.every((word) => [run.title, run.repo, run.run_id, run.task_id, run.host].join().toLowerCase().includes(word));
  const inGroup = (group: Group) => data.runs.filter((run) => chooseGroup(run) === group && fits(run));
  // A card that arrives goes last, so that it pushes no other card's buttons under the pointer.
  const positionKey = (run: Row) => `${toRunPath(run)} ${run.updated_at}`;
  const allWaiting = data.runs.filter((run) => chooseGroup(run) === "waiting");
  for (const run of allWaiting) if (!positions.has(positionKey(run))) positions.set(positionKey(run), positions.size);
  const waiting = allWaiting
    .filter(fits)
    .sort((a, b) => (positions.get(positionKey(a)) ?? 0) - (positions.get(positionKey(b)) ?? 0));
  const hasBox = (taskId: string) =>
    allWaiting.some((run) => run.task_id === taskId && run.needs_you && run.develop_status !== "approved");
  function onSent(said: string): void {
    say(said);
    refresh();
  }
  return (
    <>
      <div class="heading">
        <h1>
          Needs you <span class="count">{waiting.length}</span>
        </h1>
        <input
          type="search"
          aria-label="Filter the runs"
          placeholder="Filter"
          value={filter}
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
      </div>
      <Trouble text={error} />
      {waiting.length === 0 && (
        <p class="empty">
          {data.runs.length === 0
            ? "There are no runs yet. Start one with: story-develop run story.md"
            : filter
              ? "Nothing that waits fits the filter."
              : "Nothing is waiting for you."}
        </p>
      )}
      <Some items={waiting} step={10}>
        {(shown) => shown.map((run) => <Card key={toRunPath(run)} run={run} onSent={onSent} />)}
      </Some>
      {Object.entries(drafts).map(
        ([taskId, draft]) => !hasBox(taskId) && <Unsent key={taskId} taskId={taskId} draft={draft} />,
      )}
      {data.notices.slice(0, 10).map((notice) => (
        <p key={notice} class="notice">
          {oneLine(notice)}
        </p>
      ))}
      {(["live", "delivered", "earlier"] as const).map((group) => (
        <Rows key={group} title={TITLES[group]} runs={inGroup(group)} />
      ))}
    </>
  );
}

function Card({ run, onSent }: { run: Row; onSent(said: string): void }): JSX.Element {
  const { data: asking, error } = useServer<Asking | null>(`${toRunPath(run)}/asking`, { version: run.updated_at });
  return (
    <article class="card">
      <header>
        <h2>
          <a href={`#${toRunPath(run)}`}>{oneLine(run.title)}</a>
        </h2>
        <State run={run} />
      </header>
      <Facts run={run} />
      <Trouble text={error} />
      {asking && <Decision key={asking.stop} run={run} asking={asking} onSent={onSent} />}
      {run.watch?.state === "needs_human" && (
        <>
          <Prose text={run.watch.detail} />
          <p>
            <Outside url={run.pr_url}>Pull request</Outside> · To have it tried again:{" "}
            <code>story-develop watch {run.watch.pr_number}</code>
          </p>
        </>
      )}
    </article>
  );
}

function Rows({ title, runs }: { title: string; runs: Row[] }): JSX.Element | null {
  if (runs.length === 0) return null;
  return (
    <section aria-label={title}>
      <h2 class="section">
        {title} <span class="count">{runs.length}</span>
      </h2>
      <Some items={runs} step={25}>
        {(shown) => (
          <ul class="rows">
            {shown.map((run) => (
              <li key={toRunPath(run)}>
                <div>
                  <a href={`#${toRunPath(run)}`}>{oneLine(run.title)}</a>
                  <Facts run={run} />
                </div>
                <Outside url={run.pr_url}>PR #{run.pr_url?.split("/").at(-1)}</Outside>
                <State run={run} />
              </li>
            ))}
          </ul>
        )}
      </Some>
    </section>
  );
}
