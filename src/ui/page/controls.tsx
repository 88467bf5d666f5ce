import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { messageOf } from "../../domain/errors.js";
import { MAX_GUIDANCE } from "../../domain/run/endings.js";
import type { Asking, Command, RunPage } from "../api.js";
import { Prose, Trouble } from "./parts.js";
import { pathOf, send } from "./server.js";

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

/** A stopped run's question, and the ways to answer it. */
export function Decision({ run, asking, onSent }: Props & { asking: Asking }): JSX.Element {
  const [ceiling, setCeiling] = useState(Math.ceil(run.cost_usd * 1.5));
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
            type="number"
            min="0"
            step="any"
            value={ceiling}
            onInput={({ currentTarget }) => setCeiling(currentTarget.valueAsNumber)}
          />
        </label>
      )}
      <Orders
        {...{ run, onSent, names: asking.choices }}
        prompt={
          asking.choices.includes("resume") ? "Your answer, for the coder and the reviewers (optional)" : undefined
        }
        terms={{
          ...(asking.stop > 0 && { stop: asking.stop }),
          ...(needsCeiling && ceiling > 0 && { maxCostUsd: ceiling }),
        }}
      />
    </>
  );
}

export function Steering(props: Props): JSX.Element {
  return <Orders {...props} names={["steer", "cancel"]} prompt="Guidance for the next turns" terms={{}} />;
}

interface OrdersProps extends Props {
  names: Command["name"][];
  prompt: string | undefined;
  terms: Omit<Command, "name" | "text">;
}

function Orders({ run, onSent, names, prompt, terms }: OrdersProps): JSX.Element {
  const [text, setText] = useState("");
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const id = useId();
  const takesText = names.find((name) => name === "resume" || name === "steer");

  async function give(name: Command["name"] | undefined): Promise<void> {
    if (!name || busy || (WORDS[name].warning && !confirm(WORDS[name].warning))) return;
    setBusy(true);
    setError(undefined);
    try {
      const notices = await send(pathOf(run), { name, ...terms, ...(name === takesText && { text }) });
      setText("");
      // It stays, where a confirmation fades.
      if (notices.length > 0) setError(notices.join(" "));
      onSent(`${WORDS[name].sent}: ${run.title}`);
    } catch (failure) {
      setError(messageOf(failure));
    }
    setBusy(false);
  }

  return (
    <div class="orders" aria-busy={busy}>
      {prompt && (
        <>
          <label for={id}>{prompt}</label>
          <textarea
            {...{ id, rows: 2, maxLength: MAX_GUIDANCE, value: text }}
            onInput={({ currentTarget }) => setText(currentTarget.value)}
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
      <Trouble text={error} />
    </div>
  );
}
