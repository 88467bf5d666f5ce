import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { getErrorMessage } from "../../lib/errors.js";
import { formatUsd, toOneLine } from "../../lib/text.js";
import { MAX_GUIDANCE } from "../../run/rules/endings.js";
import type { Command, PendingQuestion, RunSummary } from "../api.js";
import { type Draft, saveDraft, useDrafts, useStoredText } from "./drafts.js";
import { ErrorMessage, Prose } from "./parts.js";
import { send, toRunPath } from "./server.js";

interface Props {
  run: RunSummary;
  onSent(message: string): void;
}

const COMMAND_TEXTS: Record<Command["name"], { label: string; sent: string; warning?: string }> = {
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

/** Asks before a drastic command. The prompt names the run, because the list may have moved under the pointer. */
function isConfirmed(name: Command["name"], run: RunSummary): boolean {
  const isUnapproved = name === "deliver" && run.develop_status !== "approved";
  const warning = isUnapproved ? "This work has not been approved. Deliver it anyway?" : COMMAND_TEXTS[name].warning;
  return !warning || confirm(`${toOneLine(run.title)}\n\n${warning}`);
}

/** Throws unless the text is an amount above what the run has spent. */
function parseCeiling(text: string, { cost_usd }: RunSummary): number {
  const usd = /^\$?\d*\.?\d+$/.test(text.trim()) ? Number(text.replace("$", "")) : Number.NaN;
  if (usd > cost_usd) return usd;
  throw new Error(`The new ceiling must be a number above the ${formatUsd(cost_usd)} that the run has spent.`);
}

/** Shows a stopped run's question, and the controls that answer it. */
export function Decision({ run, asking, onSent }: Props & { asking: PendingQuestion }): JSX.Element {
  // Stored as text, because converting "2." to a number and back would drop the point while the user is typing.
  const [ceiling, setCeiling] = useStoredText(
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
        getFields={(name) => ({
          ...(asking.stop > 0 && { stop: asking.stop }),
          ...(needsCeiling && name === "resume" && { maxCostUsd: parseCeiling(ceiling, run) }),
        })}
      />
    </>
  );
}

export function Steering(props: Props): JSX.Element {
  return (
    <Commands {...props} names={["steer", "cancel"]} prompt="Guidance for the next turns" getFields={() => ({})} />
  );
}

interface CommandsProps extends Props {
  names: Command["name"][];
  prompt: string | undefined;
  getFields(name: Command["name"]): Omit<Command, "name" | "text">;
}

function Commands({ run, onSent, names, prompt, getFields }: CommandsProps): JSX.Element {
  const draft = useDrafts()[run.task_id];
  const text = draft?.text ?? "";
  const saveText = (typed: string, refusal?: string) =>
    saveDraft(run.task_id, { text: typed, title: run.title, path: toRunPath(run), refusal });
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const id = useId();
  const textCommand = names.find((name) => name === "resume" || name === "steer");

  async function submit(name: Command["name"] | undefined): Promise<void> {
    if (!name || busy || !isConfirmed(name, run)) return;
    setBusy(true);
    setError(undefined);
    try {
      const notices = await send(toRunPath(run), { name, ...getFields(name), ...(name === textCommand && { text }) });
      if (name === textCommand) saveDraft(run.task_id, undefined);
      // Notices are shown as errors because those stay on screen, whereas a toast disappears.
      if (notices.length > 0) setError(notices.join(" "));
      onSent(`${COMMAND_TEXTS[name].sent}: ${run.title}`);
    } catch (failure) {
      // This component may have been removed by now, so the error is saved with the draft.
      if (name === textCommand && text) saveText(text, getErrorMessage(failure));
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
            onInput={({ currentTarget }) => saveText(currentTarget.value)}
            onKeyDown={({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && submit(textCommand)}
          />
        </>
      )}
      <div class="buttons">
        {names.map((name, index) => (
          <button
            key={name}
            type="button"
            class={index === 0 ? "primary" : COMMAND_TEXTS[name].warning && "quiet"}
            aria-disabled={busy}
            disabled={name === "steer" && !text.trim()}
            onClick={() => submit(name)}
          >
            {name === "resume" && text.trim() ? "Resume with this answer" : COMMAND_TEXTS[name].label}
          </button>
        ))}
      </div>
      <ErrorMessage text={error ?? (prompt && draft?.refusal)} />
    </div>
  );
}

/** Shows a draft whose run no longer has a text box. */
export function UnsentDraft({ taskId, draft }: { taskId: string; draft: Draft }): JSX.Element {
  return (
    <section class="card" aria-label="Not sent">
      <h2>
        Not sent to <a href={`#${draft.path}`}>{toOneLine(draft.title)}</a>
      </h2>
      <ErrorMessage text={draft.refusal} />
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
