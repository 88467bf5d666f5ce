import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { getErrorMessage } from "../../lib/errors.js";
import { formatUsd, oneLine } from "../../lib/text.js";
import { MAX_GUIDANCE } from "../../run/rules/endings.js";
import type { Asking, Command, RunPage } from "../api.js";
import { type Draft, saveDraft, useDrafts, useKeptText } from "./drafts.js";
import { Prose, Trouble } from "./parts.js";
import { send, toRunPath } from "./server.js";

interface Props {
  run: RunPage["run"];
  onSent(said: string): void;
}

const WORDS: Record<Command["name"], { label: string; sent: string; warning?: string }> = {
  resume: { label: "Resume", sent: "Resumed" },
  deliver: { label: "Deliver as it is", sent: "Delivering" },
  redevelop: {
    label: "Redevelop",
    sent: "Started again",
    warning: "Start again on a new branch, and pay for it again?",
  },
  abandon: { label: "Abandon", sent: "Abandoned", warning: "Give this story up? Its branch is kept." },
  steer: { label: "Send guidance", sent: "Guidance sent" },
  cancel: { label: "Cancel the run", sent: "Cancelled", warning: "End its turns and checks now? It can be resumed." },
};

/** The question names the run, since the list may have moved under the pointer. */
function isConfirmed(name: Command["name"], run: Props["run"]): boolean {
  const isUnapproved = name === "deliver" && run.develop_status !== "approved";
  const warning = isUnapproved ? "This work has not been approved. Deliver it anyway?" : WORDS[name].warning;
  return !warning || confirm(`${oneLine(run.title)}\n\n${warning}`);
}

/** Throws unless the text is an amount above what the run has spent. */
function parseCeiling(text: string, { cost_usd }: Props["run"]): number {
  const usd = /^\$?\d*\.?\d+$/.test(text.trim()) ? Number(text.replace("$", "")) : Number.NaN;
  if (usd > cost_usd) return usd;
  throw new Error(`The new ceiling must be a number above the ${formatUsd(cost_usd)} that the run has spent.`);
}

/** A stopped run's question, and the ways to answer it. */
export function Decision({ run, asking, onSent }: Props & { asking: Asking }): JSX.Element {
  // Kept as it was typed: a number would lose the point of "2." on its way back into the field.
  const [ceiling, setCeiling] = useKeptText(
    `ceiling ${toRunPath(run)} ${asking.stop}`,
    String(Math.ceil(run.cost_usd * 1.5)),
  );
  const needsCeiling = run.develop_status === "cost_exceeded";
  return (
    <>
      <Prose text={asking.summary} />
      {asking.points.map(({ id, remarks }) => (
        <dl key={id} class="point" aria-label={id}>
          {remarks.map(({ who, text }) => (
            <div key={who}>
              <dt>{who}</dt>
              <dd>
                <Prose text={text} />
              </dd>
            </div>
          ))}
        </dl>
      ))}
      {needsCeiling && (
        <label class="inline">
          New ceiling, in dollars
          <input
            type="text"
            inputMode="decimal"
            value={ceiling}
            onInput={({ currentTarget }) => setCeiling(currentTarget.value)}
          />
        </label>
      )}
      <Commands
        run={run}
        onSent={onSent}
        names={asking.choices}
        prompt={
          asking.choices.includes("resume") ? "Your answer, for the coder and the reviewers (optional)" : undefined
        }
        termsFor={(name) => ({
          ...(asking.stop > 0 && { stop: asking.stop }),
          ...(needsCeiling && name === "resume" && { maxCostUsd: parseCeiling(ceiling, run) }),
        })}
      />
    </>
  );
}

export function Steering(props: Props): JSX.Element {
  return <Commands {...props} names={["steer", "cancel"]} prompt="Guidance for the next turns" termsFor={() => ({})} />;
}

interface CommandsProps extends Props {
  names: Command["name"][];
  prompt: string | undefined;
  termsFor(name: Command["name"]): Omit<Command, "name" | "text">;
}

function Commands({ run, onSent, names, prompt, termsFor }: CommandsProps): JSX.Element {
  const draft = useDrafts()[run.task_id];
  const text = draft?.text ?? "";
  const keep = (typed: string, refusal?: string) =>
    saveDraft(run.task_id, { text: typed, title: run.title, path: toRunPath(run), refusal });
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const id = useId();
  const takesText = names.find((name) => name === "resume" || name === "steer");

  async function give(name: Command["name"] | undefined): Promise<void> {
    if (!name || busy || !isConfirmed(name, run)) return;
    setBusy(true);
    setError(undefined);
    try {
      const notices = await send(toRunPath(run), { name, ...termsFor(name), ...(name === takesText && { text }) });
      if (name === takesText) saveDraft(run.task_id, undefined);
      // It stays, where a confirmation fades.
      if (notices.length > 0) setError(notices.join(" "));
      onSent(`${WORDS[name].sent}: ${run.title}`);
    } catch (failure) {
      // This box may be gone by now.
      if (name === takesText && text) keep(text, getErrorMessage(failure));
      else setError(getErrorMessage(failure));
    }
    setBusy(false);
  }

  return (
    <div class="commands" aria-busy={busy}>
      {prompt && (
        <>
          <label for={id}>{prompt}</label>
          <textarea
            id={id}
            rows={2}
            maxLength={MAX_GUIDANCE}
            value={text}
            readOnly={busy}
            onInput={({ currentTarget }) => keep(currentTarget.value)}
            onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && give(takesText)}
          />
        </>
      )}
      <div class="buttons">
        {names.map((name, index) => (
          <button
            key={name}
            type="button"
            class={index === 0 ? "primary" : WORDS[name].warning && "quiet"}
            aria-disabled={busy}
            disabled={name === "steer" && !text.trim()}
            onClick={() => give(name)}
          >
            {name === "resume" && text.trim() ? "Resume with this answer" : WORDS[name].label}
          </button>
        ))}
      </div>
      <Trouble text={error ?? (prompt && draft?.refusal)} />
    </div>
  );
}

/** A draft whose run has no box to show it in. */
export function Unsent({ taskId, draft }: { taskId: string; draft: Draft }): JSX.Element {
  return (
    <section class="card" aria-label="Not sent">
      <h2>
        Not sent to <a href={`#${draft.path}`}>{oneLine(draft.title)}</a>
      </h2>
      <Trouble text={draft.refusal} />
      <div class="commands">
        <textarea aria-label="What you typed" readOnly value={draft.text} />
      </div>
      <div class="buttons">
        <button type="button" onClick={() => saveDraft(taskId, undefined)}>
          Discard
        </button>
      </div>
    </section>
  );
}
