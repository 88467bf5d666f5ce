import type { RunSnapshot } from "../client/index.js";
import { costOf, currentStop, formatCost, lastRound } from "../domain/run/record.js";
import { questionsOf } from "../domain/run/result.js";
import { oneLine, plural } from "../domain/text.js";

/** How a run stopped, where its work is, and the commands that take it further. */
export function summarise(run: RunSnapshot, webUi: string | undefined): string[] {
  const { record, result, phase } = run;
  const { plan } = record;
  const stop = currentStop(record);
  if (!stop)
    return [
      `Run ${plan.runId} is working on ${plan.branch}.`,
      `Run directory: ${run.dir}`,
      ...(webUi ? [`Web UI: ${webUi}`] : []),
    ];
  const choices = [
    ...(result?.commits?.length ? [["deliver", "push the branch as it is and open its PR"]] : []),
    ...(stop.status === "cost_exceeded" || stop.status === "approved" ? [] : [["resume", "go on from here"]]),
    ["redevelop", "start again on a new branch"],
    ["abandon", "give the story up"],
  ];
  return [
    `${stop.status}${phase === "abandoned" ? " (abandoned)" : ""}: ${stop.summary}`,
    ...(stop.status === "needs_decision" ? questionsOf(record) : []).flatMap(({ finding, question, options }) => [
      `${finding}: ${oneLine(question)}`,
      `  Options: ${oneLine(options)}`,
    ]),
    ...(stop.deliveryError ? [stop.deliveryError] : []),
    `${plural(lastRound(record), "round")}, ${formatCost(costOf(record))}`,
    ...(result?.commits?.length ? [`Branch: ${plan.branch} in ${plan.repo}`] : []),
    ...(result?.pr_url
      ? [`Pull request: ${result.pr_url}`]
      : phase === "delivered"
        ? [`PR text: ${result?.artifacts?.pr_text}`]
        : []),
    `Run directory: ${run.dir}`,
    ...(phase === "waiting"
      ? [
          ...(webUi ? [`Web UI: ${webUi}`] : []),
          "Next:",
          ...choices.map(([verb, meaning]) => `  ${`story-develop ${verb} ${plan.runId}`.padEnd(33)} # ${meaning}`),
        ]
      : []),
  ];
}
