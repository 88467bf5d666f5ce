import {
  type ChildWorkflowOptions,
  defineQuery,
  setCurrentDetails,
  setHandler,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from "@temporalio/workflow";
import { formatCodeSpan } from "../lib/code-span.js";
import { SEARCH_ATTRIBUTES } from "../service/rules/search-attributes.js";
import type { Memo, RunCursor, TaskRef, WorkflowStatus } from "./contract.js";

/** What Temporal's Web UI shows of a story: its live details and its search attributes. The `status` query and the memo have the same. */
export class StatusReporter {
  private current: WorkflowStatus = {
    status: "preparing",
    round: 0,
    costUsd: 0,
    doing: "",
    run: null,
    heard: 0,
    ignored: null,
    at: 0,
  };
  /** Setting an attribute that the server does not know would block the workflow, so the starter has to show it does. */
  private readonly searchable = workflowInfo().typedSearchAttributes.get(SEARCH_ATTRIBUTES.task) !== undefined;

  constructor(private readonly kind = { hasRounds: true }) {
    setHandler(defineQuery<WorkflowStatus>("status"), () => this.current);
    if (kind.hasRounds) this.show({ doing: "Preparing the run." });
  }

  get status(): WorkflowStatus {
    return this.current;
  }

  show(change: Partial<WorkflowStatus>): void {
    const before = this.current;
    const now = { ...before, ...change, at: Date.now() };
    this.current = now;
    const { status, round, costUsd, doing, run, ignored } = now;
    const named = run ? ` · run \`${run.runId}\` on ${formatCodeSpan(run.branch)}` : "";
    setCurrentDetails(
      [
        `**${status}**${this.kind.hasRounds ? ` · round ${round} · $${costUsd.toFixed(2)}${named}` : ""}`,
        doing,
        ...(ignored ? [`The last signal, \`${ignored.name}\`, was ignored: ${formatCodeSpan(ignored.reason)}`] : []),
      ].join("\n\n"),
    );
    if (this.kind.hasRounds && JSON.stringify({ ...before, at: now.at }) !== JSON.stringify(now))
      upsertMemo({ standing: now } satisfies Partial<Memo>);
    if (this.searchable && (status !== before.status || round !== before.round || costUsd !== before.costUsd)) {
      upsertSearchAttributes([
        { key: SEARCH_ATTRIBUTES.status, value: status },
        { key: SEARCH_ATTRIBUTES.round, value: round },
        { key: SEARCH_ATTRIBUTES.cost, value: costUsd },
      ]);
    }
  }

  /** Reviewers finish in any order, and each knows the cost only up to its own end. */
  showCost(costUsd: number): void {
    this.show({ costUsd: Math.max(costUsd, this.current.costUsd) });
  }

  showWatch({ state, detail }: { state: string; detail: string }): void {
    this.show({ status: state, doing: detail && formatCodeSpan(detail) });
  }

  /** For a workflow that this one starts. */
  buildChildLabels(
    task: TaskRef,
    title: string,
  ): Pick<ChildWorkflowOptions, "staticSummary" | "typedSearchAttributes" | "memo"> {
    const { typedSearchAttributes: own, memo } = workflowInfo();
    const inherited = [SEARCH_ATTRIBUTES.project, SEARCH_ATTRIBUTES.host].flatMap((key) => {
      const value = own.get(key);
      return value === undefined ? [] : { key, value };
    });
    return {
      staticSummary: formatCodeSpan(title),
      typedSearchAttributes: this.searchable ? [{ key: SEARCH_ATTRIBUTES.task, value: task.taskId }, ...inherited] : [],
      memo: { task, title, repo: String(memo?.repo ?? "") } satisfies Memo,
    };
  }

  /** A command has been dealt with. `reason` is why it was ignored, and `cursor` is the run as it left it. */
  showCommand(name: string, reason: string | null, cursor?: RunCursor | null): void {
    const ignored = reason === null ? null : { name, reason };
    this.show({ heard: this.current.heard + 1, ignored, ...(cursor && { run: summarizeRun(cursor) }) });
  }

  showRun(cursor: RunCursor): void {
    const { phase, ending, round, costUsd } = cursor;
    const status = phase === "waiting" && ending ? (cursor.deliveryError ? "delivery_failed" : ending.status) : phase;
    this.show({ status, round, costUsd, run: summarizeRun(cursor), doing: describeStop(cursor) });
  }
}

function summarizeRun({
  run: { runId },
  phase,
  branch,
  stops,
  ending,
  prUrl,
  redispatchAt,
}: RunCursor): WorkflowStatus["run"] {
  return { runId, phase, branch, stops, ending, prUrl, redispatchAt };
}

function describeStop({ phase, ending, run, job, closes, prUrl, deliveryError, redispatchAt }: RunCursor): string {
  if (phase === "developing" || phase === "delivering" || !ending) return "";
  const stopped = [ending.summary, deliveryError ?? []].flat().map(formatCodeSpan).join("\n\n");
  if (phase !== "waiting" || closes || (job && !redispatchAt))
    return [stopped, prUrl ? `Pull request: <${prUrl}>` : []].flat().join("\n\n");
  return [
    stopped,
    `Waiting for ${redispatchAt ? `${redispatchAt}, or ` : ""}one of the signals \`deliver\`, \`resume\`, \`redevelop\` and \`abandon\`. ` +
      `To read the rounds: \`story-develop dump ${run.runId}\`.`,
  ].join("\n\n");
}
