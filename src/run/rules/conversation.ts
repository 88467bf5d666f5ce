import { withAddendum } from "../../brief-review/rules/brief.js";
import { describeResult } from "../../checks/rules/result.js";
import { fence, formatCost } from "../../lib/text.js";
import { formatLesson } from "../../memory/rules/select.js";
import { describeBlockedHosts, describeStep } from "./progress.js";
import { computeCost, findCurrentStop, getLastRound, listSteps, type RunRecord } from "./record.js";
import type { Step } from "./steps.js";

/** conversation.md: the story, then each round's handoffs and checks, then how the run stopped. */
export function renderConversation(
  run: RunRecord,
  getHandoffText: (round: number, role: string) => string | undefined,
): string {
  function renderStep(step: Step): string[] {
    if (step.kind === "turn" && step.outcome.kind === "done") {
      return [`### ${step.role}`, fence(getHandoffText(step.round, step.role)?.trim() ?? "(no handoff)", "markdown")];
    }
    if (step.kind === "check" && step.outcome !== "passed") {
      return [
        `### check ${step.name}: ${describeResult(step)}`,
        fence(step.tail.trim() || step.findings.map(({ file, message }) => `${file}: ${message}`).join("\n")),
      ];
    }
    if (step.kind === "lessons" && step.lessons.length > 0)
      return ["### lessons", fence(step.lessons.map(formatLesson).join("\n"))];
    if (step.kind === "order" && step.text) return [`### operator: ${step.signal}`, fence(step.text)];
    return describeStep(step).map((line) => (step.kind === "commit" ? line : fence(line)));
  }
  const rounds = Array.from({ length: Math.max(1, getLastRound(run)) }, (_, index) => [
    `## Round ${index + 1}`,
    ...run.steps.filter((step) => "round" in step && Math.max(1, step.round) === index + 1).flatMap(renderStep),
  ]);
  const stops = listSteps(run, "stop").map(({ status, summary, deliveryError }) => {
    const line = `${status}: ${summary}`;
    return fence(deliveryError === undefined ? line : `${line}\n${deliveryError}`);
  });
  const paragraphs = [
    `# Run ${run.plan.runId}`,
    "## Story",
    fence(withAddendum(run.plan.story.text, run.plan.addendum), "markdown"),
    ...rounds.flat(),
    "## Outcome",
    ...stops,
    ...(findCurrentStop(run) ? [] : ["The run is still working."]),
    ...listSteps(run, "delivery").flatMap(describeStep),
    ...describeBlockedHosts(run).map((line) => fence(line)),
    `Cost: ${formatCost(computeCost(run))}`,
  ];
  return `${paragraphs.join("\n\n")}\n`;
}
