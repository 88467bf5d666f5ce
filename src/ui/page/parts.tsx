import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ago, formatCost, printable } from "../../lib/text.js";
import type { RunSummary } from "../api.js";

export type Tone = "good" | "bad" | "warn" | "live" | "plain";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const STOP_LABELS: Record<string, string> = {
  approved: "approved, not delivered",
  max_rounds: "out of rounds",
  needs_decision: "has a question",
  cost_exceeded: "at its cost ceiling",
  infra_failed: "host trouble",
  held_for_brief_review: "brief to approve",
};

export function StateBadge({ run }: { run: RunSummary }): JSX.Element {
  const { phase, stage, develop_status: status, resume_after, watch, kind } = run;
  if (stage) return <Badge tone="live">{stage.replace(/ \(.*?\)/, "")}</Badge>;
  if (resume_after) return <Badge tone="live">goes on {new Date(resume_after).toLocaleString()}</Badge>;
  if (phase === "waiting" && run.cancelled) return <Badge tone="plain">cancelled</Badge>;
  if (phase === "waiting")
    return <Badge tone={status?.endsWith("failed") ? "bad" : "warn"}>{STOP_LABELS[status ?? ""] ?? status}</Badge>;
  if (phase !== "delivered") return <Badge tone="plain">{phase}</Badge>;
  if (watch?.state === "needs_human") return <Badge tone="warn">its PR needs you</Badge>;
  const verb = watch?.state.replaceAll("_", " ") ?? (kind === "story" ? "delivered" : "finished");
  return status === "approved" ? (
    <Badge tone="good">{verb}</Badge>
  ) : (
    <Badge tone="plain">{`${verb}, ${status?.replaceAll("_", " ")}`}</Badge>
  );
}

export function RunFacts({ run }: { run: RunSummary }): JSX.Element {
  return (
    <span class="facts">
      <span>{run.repo.split("/").at(-1)}</span>
      {run.kind !== "story" && <span>{run.kind}</span>}
      <span>round {run.round}</span>
      <span>
        {formatCost({
          usd: run.cost_usd,
          estimated: run.cost_is_estimate,
          subscription: run.cost_is_list_price_equivalent,
        })}
        {run.turns_of_unknown_cost > 0 && "+"}
      </span>
      <Age time={run.updated_at} />
    </span>
  );
}

const AGE_TICK_MS = 15_000;

function Age({ time }: { time: string }): JSX.Element {
  const [, setNow] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), AGE_TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {ago(time)}
    </time>
  );
}

/** Shows text from a story or an agent, without its control characters. */
export function Prose({ text }: { text: string }): JSX.Element {
  return <p class="prose">{printable(text)}</p>;
}

/** The URL comes from a forge or a setting, so only http and https ones are linked. */
export function ExternalLink({
  url,
  children,
}: {
  url: string | null;
  children: ComponentChildren;
}): JSX.Element | null {
  if (!url || !/^https?:\/\//.test(url)) return null;
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {children} ↗
    </a>
  );
}

export function ErrorMessage({ text }: { text: string | undefined }): JSX.Element | null {
  return text ? (
    <p class="error" role="alert">
      {printable(text)}
    </p>
  ) : null;
}

/** Stands in for data that has not arrived. */
export function Loading({ error }: { error: string | undefined }): JSX.Element {
  return error ? <ErrorMessage text={error} /> : <p class="empty">Loading…</p>;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = title;
  }, [title]);
}

interface ShowMoreProps<T> {
  items: T[];
  step: number;
  children(shown: T[]): ComponentChildren;
}

/** Shows the first `step` items, and more on request. */
export function ShowMore<T>({ items, step, children }: ShowMoreProps<T>): JSX.Element {
  const [count, setCount] = useState(step);
  return (
    <>
      {children(items.slice(0, count))}
      {items.length > count && (
        <button type="button" class="more" onClick={() => setCount(count * 3)}>
          Show more of the other {items.length - count}
        </button>
      )}
    </>
  );
}

const PERIODS = { "24h": "24 hours", "7d": "7 days", "30d": "30 days", "365d": "A year" };

export function PeriodSelect({ value, onChange }: { value: string; onChange(since: string): void }): JSX.Element {
  return (
    <select aria-label="Period" value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
      {Object.entries(PERIODS).map(([since, label]) => (
        <option key={since} value={since}>
          {label}
        </option>
      ))}
    </select>
  );
}
