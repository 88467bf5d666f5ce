import {
  type ChildWorkflowOptions,
  setCurrentDetails,
  upsertSearchAttributes,
  workflowInfo,
} from "@temporalio/workflow";
import { codeSpan } from "../domain/code-span.js";
import { SEARCH_ATTRIBUTES } from "../domain/search-attributes.js";
import type { RunCursor } from "./contract.js";

interface Shown {
  /** The phase or, at a stop that waits, its `develop_status`. */
  status: string;
  round: number;
  costUsd: number;
  /** Markdown. */
  doing: string;
  run: string;
  ignored: { name: string; reason: string } | null;
}

/** What Temporal's Web UI shows of a story: its live details, and its search attributes. */
export class Board {
  private shown: Shown = { status: "preparing", round: 0, costUsd: 0, doing: "", run: "", ignored: null };
  /** Setting an attribute that the server does not know would block the workflow, so the starter has to show it does. */
  private readonly searchable = workflowInfo().typedSearchAttributes.get(SEARCH_ATTRIBUTES.task) !== undefined;

  constructor(private readonly kind = { hasRounds: true }) {
    if (kind.hasRounds) this.show({ doing: "Preparing the run." });
  }

  show(change: Partial<Shown>): void {
    const before = this.shown;
    const now = { ...before, ...change };
    this.shown = now;
    const { status, round, costUsd, doing, run, ignored } = now;
    setCurrentDetails(
      [
        `**${status}**${this.kind.hasRounds ? ` · round ${round} · $${costUsd.toFixed(2)}${run}` : ""}`,
        doing,
        ...(ignored ? [`The last signal that was ignored was \`${ignored.name}\`: ${codeSpan(ignored.reason)}`] : []),
      ].join("\n\n"),
    );
    if (this.searchable && (status !== before.status || round !== before.round || costUsd !== before.costUsd)) {
      upsertSearchAttributes([
        { key: SEARCH_ATTRIBUTES.status, value: status },
        { key: SEARCH_ATTRIBUTES.round, value: round },
        { key: SEARCH_ATTRIBUTES.cost, value: costUsd },
      ]);
    }
  }

  /** Reviewers finish in any order, and each knows the cost only up to its own end. */
  spent(costUsd: number): void {
    this.show({ costUsd: Math.max(costUsd, this.shown.costUsd) });
  }

  showWatch({ state, detail }: { state: string; detail: string }): void {
    this.show({ status: state, doing: detail && codeSpan(detail) });
  }

  /** For a workflow that this one starts. */
  labelsFor(
    taskId: string,
    staticSummary: string,
  ): { staticSummary: string; typedSearchAttributes: NonNullable<ChildWorkflowOptions["typedSearchAttributes"]> } {
    const project = workflowInfo().typedSearchAttributes.get(SEARCH_ATTRIBUTES.project) ?? "";
    const pairs = [
      { key: SEARCH_ATTRIBUTES.task, value: taskId },
      { key: SEARCH_ATTRIBUTES.project, value: project },
    ];
    return { staticSummary, typedSearchAttributes: this.searchable ? pairs : [] };
  }

  showRun(cursor: RunCursor): void {
    const { phase, ending, round, costUsd, run, branch } = cursor;
    const status = phase === "waiting" && ending ? (cursor.deliveryError ? "delivery_failed" : ending.status) : phase;
    this.show({
      status,
      round,
      costUsd,
      run: ` · run \`${run.runId}\` on ${codeSpan(branch)}`,
      doing: doingAt(cursor),
    });
  }
}

function doingAt({ phase, ending, run, job, closes, prUrl, deliveryError, redispatchAt }: RunCursor): string {
  if (phase === "developing" || phase === "delivering" || !ending) return "";
  const stopped = [ending.summary, deliveryError ?? []].flat().map(codeSpan).join("\n\n");
  if (phase !== "waiting" || closes || (job && !redispatchAt))
    return [stopped, prUrl ? `Pull request: <${prUrl}>` : []].flat().join("\n\n");
  return [
    stopped,
    `Waiting for ${redispatchAt ? `${redispatchAt}, or ` : ""}one of the signals \`deliver\`, \`resume\`, \`redevelop\` and \`abandon\`. ` +
      `To read the rounds: \`story-develop dump ${run.runId}\`.`,
  ].join("\n\n");
}
