import type { RunSnapshot, StoryClient } from "../client/index.js";
import { CODER } from "../engines/rules/agents.js";
import { isStoppedByEpicCeiling } from "../epics/rules/orders.js";
import { formatCost, plural } from "../lib/text.js";
import { listChoices } from "../run/rules/choices.js";
import { findUnreadGuidance } from "../run/rules/guidance.js";
import { findPrJob, isPrWatched } from "../run/rules/plan.js";
import { findAgentWithUnknownModel } from "../run/rules/probes.js";
import { describeBlockedHosts, describeSkipped, getStage } from "../run/rules/progress.js";
import {
  computeCost,
  findCurrentStop,
  findDelivery,
  getLastRound,
  isPaused,
  listSteps,
  type RunRecord,
} from "../run/rules/record.js";
import type { StepOf } from "../run/rules/steps.js";
import { listDisagreements } from "../trackers/rules/disagreements.js";
import { describeJob } from "./job-summary.js";
import { table } from "./table.js";

type Stop = StepOf<"stop">;
type TemporalLocation = Awaited<ReturnType<StoryClient["whereIs"]>>;

/** Describes a run's state and where its work is. For a stopped run, also lists the commands that continue it. */
export function summarise(run: RunSnapshot, temporal: TemporalLocation): string[] {
  const { record, result, phase } = run;
  const { plan } = record;
  const stop = findCurrentStop(record);
  const prJob = findPrJob(plan);
  if (stop && prJob) return [...describeBlockedHosts(record), ...describeJob(prJob.kind, run)];
  const { round, stage } = getStage(record);
  const lines = [
    ...(stop ? describeStop(run, stop) : [`Run ${plan.runId} is working: round ${round}, ${stage}.`]),
    `${plural(getLastRound(record), "round")}, ${formatCost(computeCost(record))}`,
    (!stop || result?.commits?.length) && `Branch: ${plan.branch} in ${plan.repo}`,
    result?.pr_url
      ? `Pull request: ${result.pr_url}`
      : phase === "delivered" && `PR text: ${result?.artifacts?.pr_text}`,
    result?.pr_url &&
      isPrWatched(plan) &&
      `It is watched until it is merged or closed. To stop that: story-develop watch ${findDelivery(record)?.pr?.number} --stop --repo ${plan.repo}`,
    ...describeSkipped(plan).map((line) => `Check ${line}`),
    ...describeBlockedHosts(record),
    `Run directory: ${run.dir}`,
    temporal?.webUi && `Web UI: ${temporal.webUi}`,
    ...(stop && phase === "waiting" ? ["Next:", ...describeChoices(run, stop)] : []),
  ];
  return lines.filter((line) => typeof line === "string");
}

function describeStop({ record, phase }: RunSnapshot, stop: Stop): (string | false | undefined)[] {
  const over = phase === "abandoned" || phase === "superseded";
  const unread = findUnreadGuidance(record, CODER).length;
  return [
    `${stop.status}${over ? ` (${phase})` : ""}: ${stop.summary}`,
    ...listDisagreements(record),
    phase === "waiting" && stop.status === "held_for_brief_review" && `\n${listSteps(record, "brief")[0]?.draft}\n`,
    stop.deliveryError,
    phase === "waiting" && !!stop.resumeAfter && isPaused(record) && "It has been paused since, and will not.",
    unread > 0 && `The coder has not had the operator's last ${plural(unread, "message")}.`,
  ];
}

function describeChoices({ record }: RunSnapshot, stop: Stop): string[] {
  const rows = {
    resume: describeResume(record, stop),
    deliver: ["deliver", "", "push the branch as it is and open its PR"],
    redevelop: ["redevelop", "", "start again on a new branch"],
    abandon: ["abandon", "", "give the story up"],
  };
  const choices = listChoices(record).map((choice) => rows[choice]);
  return table(
    choices.map(([verb, flags, meaning]) => [`  story-develop ${verb} ${record.plan.runId} ${flags}`, `# ${meaning}`]),
  );
}

function describeResume(record: RunRecord, { status, failure }: Stop): string[] {
  if (record.plan.epic && isStoppedByEpicCeiling(record))
    return ["resume", "", "go on, once the epic's ceiling has been raised"];
  if (failure === "unknown_model")
    return ["resume", `--model ${findAgentWithUnknownModel(record)?.tool}=MODEL`, "go on with another model"];
  switch (status) {
    case "cost_exceeded": {
      const ceiling = Math.ceil(Math.max(computeCost(record).usd, record.plan.settings.maxCostUsd ?? 0) * 1.5);
      return ["resume", `--max-cost-usd ${ceiling}`, "go on under a higher ceiling"];
    }
    case "needs_decision":
    case "disputed":
      if (getLastRound(record) === 0) return ["resume", "", "go on, and have the coder make it pass"];
      return ["resume", "--answer 'YOUR ANSWER'", "tell the coder and the reviewers, and go on"];
    case "held_for_brief_review":
      return ["resume", "", "approve the draft; or give your own with --addendum-file FILE"];
    case "max_rounds":
    case "stalled":
      return ["resume", "", "go on for two more rounds, or --rounds N"];
    default:
      return ["resume", "", "go on from here"];
  }
}
