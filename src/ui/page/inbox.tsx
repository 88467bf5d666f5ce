import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { toOneLine } from "../../lib/text.js";
import type { Listing, PendingQuestion, Row } from "../api.js";
import { Decision, UnsentDraft } from "./controls.js";
import { useDrafts } from "./drafts.js";
import { Epics } from "./epic.js";
import { ErrorMessage, ExternalLink, Loading, Prose, RunFacts, ShowMore, StateBadge, useTitle } from "./parts.js";
import { toRunPath, useServer } from "./server.js";

type Group = "waiting" | "live" | "delivered" | "earlier";

function chooseGroup({ stage, resume_after, phase, kind, watch, needs_you }: Row): Group {
  if (stage || resume_after) return "live";
  if (needs_you || (phase === "delivered" && watch?.state === "needs_human")) return "waiting";
  return phase === "delivered" && kind === "story" ? "delivered" : "earlier";
}

const TITLES = { live: "Running", delivered: "Delivered", earlier: "Other runs" };

export function Inbox({ showToast }: { showToast(text: string): void }): JSX.Element {
  const { data, error, refresh } = useServer<Listing>("runs", { everyMs: 2000 });
  const [filter, setFilter] = useState("");
  const drafts = useDrafts();
  const positions = useRef(new Map<string, number>()).current;
  const allWaiting = data?.runs.filter((run) => chooseGroup(run) === "waiting") ?? [];
  useTitle(allWaiting.length > 0 ? `(${allWaiting.length}) story-develop` : "story-develop");
  if (!data) return <Loading error={error} />;

  const words = filter.toLowerCase().split(/\s+/);
  const matchesFilter = (run: Row) =>
    words.every((word) => [run.title, run.repo, run.run_id, run.task_id, run.host].join().toLowerCase().includes(word));
  const inGroup = (group: Group) => data.runs.filter((run) => chooseGroup(run) === group && matchesFilter(run));
  // A new card goes last, so that it never moves another card's buttons under the pointer.
  const positionKey = (run: Row) => `${toRunPath(run)} ${run.updated_at}`;
  for (const run of allWaiting) if (!positions.has(positionKey(run))) positions.set(positionKey(run), positions.size);
  const waiting = allWaiting
    .filter(matchesFilter)
    .sort((a, b) => (positions.get(positionKey(a)) ?? 0) - (positions.get(positionKey(b)) ?? 0));
  const hasAnswerBox = (taskId: string) =>
    allWaiting.some((run) => run.task_id === taskId && run.needs_you && run.develop_status !== "approved");
  function onSent(message: string): void {
    showToast(message);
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
      <ErrorMessage text={error} />
      {waiting.length === 0 && (
        <p class="empty">
          {data.runs.length === 0
            ? "There are no runs yet. Start one with: story-develop run story.md"
            : filter
              ? "Nothing that waits fits the filter."
              : "Nothing is waiting for you."}
        </p>
      )}
      <ShowMore items={waiting} step={10}>
        {(shown) => shown.map((run) => <Card key={toRunPath(run)} run={run} onSent={onSent} />)}
      </ShowMore>
      {Object.entries(drafts).map(
        ([taskId, draft]) => !hasAnswerBox(taskId) && <UnsentDraft key={taskId} taskId={taskId} draft={draft} />,
      )}
      {data.notices.slice(0, 10).map((notice) => (
        <p key={notice} class="notice">
          {toOneLine(notice)}
        </p>
      ))}
      <Epics />
      {(["live", "delivered", "earlier"] as const).map((group) => (
        <Rows key={group} title={TITLES[group]} runs={inGroup(group)} />
      ))}
    </>
  );
}

function Card({ run, onSent }: { run: Row; onSent(message: string): void }): JSX.Element {
  const { data: asking, error } = useServer<PendingQuestion | null>(`${toRunPath(run)}/asking`, {
    version: run.updated_at,
  });
  return (
    <article class="card">
      <header>
        <h2>
          <a href={`#${toRunPath(run)}`}>{toOneLine(run.title)}</a>
        </h2>
        <StateBadge run={run} />
      </header>
      <RunFacts run={run} />
      <ErrorMessage text={error} />
      {asking && <Decision key={asking.stop} run={run} asking={asking} onSent={onSent} />}
      {run.watch?.state === "needs_human" && (
        <>
          <Prose text={run.watch.detail} />
          <p>
            <ExternalLink url={run.pr_url}>Pull request</ExternalLink> · To have it tried again:{" "}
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
      <ShowMore items={runs} step={25}>
        {(shown) => (
          <ul class="rows">
            {shown.map((run) => (
              <li key={toRunPath(run)}>
                <div>
                  <a href={`#${toRunPath(run)}`}>{toOneLine(run.title)}</a>
                  <RunFacts run={run} />
                </div>
                <ExternalLink url={run.pr_url}>PR #{run.pr_url?.split("/").at(-1)}</ExternalLink>
                <StateBadge run={run} />
              </li>
            ))}
          </ul>
        )}
      </ShowMore>
    </section>
  );
}
