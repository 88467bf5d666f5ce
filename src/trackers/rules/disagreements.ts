import { clip, toOneLine } from "../../lib/text.js";
import { filterBlocking } from "../../run/rules/ledger.js";
import { computeLedger, findCurrentStop, type RunRecord } from "../../run/rules/record.js";
import { listQuestions } from "../../run/rules/result.js";

/** The questions or disputes that stopped a run, as two lines each. */
export function listDisagreements(run: RunRecord): string[] {
  const status = findCurrentStop(run)?.status;
  if (status === "needs_decision") {
    return listQuestions(run).flatMap(({ finding, question, options }) => [
      `${finding}: ${toOneLine(question)}`,
      `  Options: ${toOneLine(options)}`,
    ]);
  }
  if (status !== "disputed") return [];
  return filterBlocking(computeLedger(run), run.plan.panel).flatMap(({ id, rationale, response }) =>
    response?.disputed
      ? [`${id}: ${clip(toOneLine(rationale), 500)}`, `  Coder: ${clip(toOneLine(response.text), 500)}`]
      : [],
  );
}
