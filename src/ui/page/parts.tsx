import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ago, formatCost, printable } from "../../lib/text.js";
import type { Row } from "../api.js";

export type Tone = "good" | "bad" | "warn" | "live" | "plain";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const STOPS: Record<string, string> = {
  approved: "approved, not delivered",
  max_rounds: "out of rounds",
  needs_decision: "has a question",
  cost_exceeded: "at its cost ceiling",
  infra_failed: "host trouble",
  held_for_brief_review: "brief to approve",
};

export function State({ run }: { run: Omit<Row, "run_dir" | "workflow_id"> }): JSX.Element {
  const { phase, stage, develop_status: status, resume_after, watch, kind } = run;
  if (stage) return <Badge tone="live">{stage.replace(/ \(.*?\)/, "")}</Badge>;
  if (resume_after) return <Badge tone="live">goes on {new Date(resume_after).toLocaleString()}</Badge>;
  if (phase === "waiting" && run.cancelled) return <Badge tone="plain">cancelled</Badge>;
  if (phase === "waiting")
    return <Badge tone={status?.endsWith("failed") ? "bad" : "warn"}>{STOPS[status ?? ""] ?? status}</Badge>;
  if (phase !== "delivered") return <Badge tone="plain">{phase}</Badge>;
  if (watch?.state === "needs_human") return <Badge tone="warn">its PR needs you</Badge>;
  const verb = watch?.state.replaceAll("_", " ") ?? (kind === "story" ? "delivered" : "finished");
  return status === "approved" ? (
    <Badge tone="good">{verb}</Badge>
  ) : (
    <Badge tone="plain">{`${verb}, ${status?.replaceAll("_", " ")}`}</Badge>
  );
}

export function Facts({ run }: { run: Omit<Row, "run_dir" | "workflow_id"> }): JSX.Element {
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

/** What a story or an agent wrote. */
export function Prose({ text }: { text: string }): JSX.Element {
  return <p class="prose">{printable(text)}</p>;
}

/** The address comes from a forge or a setting, and only a web page's is followed. */
export function Outside({ url, children }: { url: string | null; children: ComponentChildren }): JSX.Element | null {
  if (!url || !/^https?:\/\//.test(url)) return null;
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {children} ↗
    </a>
  );
}

export function Trouble({ text }: { text: string | undefined }): JSX.Element | null {
  return text ? (
    <p class="trouble" role="alert">
      {printable(text)}
    </p>
  ) : null;
}

/** Shows the first `step` items, and more on request. */
export function Some<T>({
  items,
  step,
  children,
}: {
  items: T[];
  step: number;
  children(shown: T[]): ComponentChildren;
}): JSX.Element {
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
