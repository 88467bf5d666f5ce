import type { ConvergeOutcome, MergeGateOutcome } from "./outcome.js";
import type { JobResult } from "./watch-decisions.js";

/** Reduces an outcome to what the watcher needs. Findings and check reports must not enter Temporal's history. */
export function toJobResult(outcome: ConvergeOutcome | MergeGateOutcome): JobResult {
  const gate = "verdict" in outcome ? outcome : undefined;
  const fix = "succeeded" in outcome ? outcome : undefined;
  return {
    status: outcome.status,
    message: outcome.message,
    runId: outcome.run_id,
    head: outcome.head_sha,
    base: outcome.base_sha,
    pushed: outcome.pushed_sha,
    isBehind: gate?.behind === true,
    pushFailed: Boolean(gate?.push_error),
    succeeded: fix?.succeeded ?? false,
    ranOutOfRounds: fix?.develop_status === "max_rounds",
    hasCommits: (fix?.fixer_commits.length ?? 0) > 0,
    wasFixUndone: fix?.external_outcomes.some(({ disposition }) => disposition === "reverted") ?? false,
  };
}
