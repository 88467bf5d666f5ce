import { clip, toOneLine } from "../../../lib/text.js";
import { parsePrUrl } from "../../../pull-requests/rules/job.js";
import { computeCost, findCurrentStop, getLastRound } from "../../../run/rules/record.js";
import { countFindingsBySeverity, getTestGateVerdict } from "../../../run/rules/result.js";
import type { StoryStatus } from "../../rules/story-status.js";
import type { Question } from "../../rules/sync-state.js";
import { findProject, type Task } from "./task.js";
import { describeGate } from "./text.js";

export interface WantedGate {
  key: string;
  title: string;
  description: string;
  tags: string[];
  metadata: Task["metadata"];
}

function buildCommonFields(story: Task, heading: string): Pick<WantedGate, "title" | "tags" | "metadata"> {
  const project = findProject(story);
  const title = `${heading}: ${clip(toOneLine(story.title), 200)}`;
  return project ? { title, tags: [`project:${project}`], metadata: { project } } : { title, tags: [], metadata: {} };
}

export function buildPrGate(
  story: Task,
  { run }: StoryStatus,
  { url, number }: { url: string; number: number },
): WantedGate {
  const { metadata, ...named } = buildCommonFields(story, "Awaiting merge");
  return {
    ...named,
    key: `pr ${url}`,
    description: `${url}\n\nMerging it completes this gate and the story.`,
    metadata: {
      ...metadata,
      gate_type: "pr",
      repo: parsePrUrl(url).name,
      pr_number: number,
      pr_url: url,
      required_state: "merged",
      delivered_approval: (run && findCurrentStop(run))?.status === "approved",
    },
  };
}

export function buildHumanGate(story: Task, storyStatus: StoryStatus, question: Question, route: string): WantedGate {
  const { run } = storyStatus;
  const { key, reason, summary } = question;
  const { title, tags, metadata } = buildCommonFields(
    story,
    reason === "brief_review" ? "Brief review" : "Needs human",
  );
  const brief = run && {
    branch: run.plan.branch,
    rounds: getLastRound(run),
    cost_usd: computeCost(run).usd,
    test_gate_verdict: getTestGateVerdict(run),
    findings_by_severity: countFindingsBySeverity(run),
  };
  return {
    key,
    title,
    tags: [...tags, "needs-human"],
    description: describeGate(storyStatus, question),
    metadata: {
      ...metadata,
      gate_type: "human",
      raised_by: "loom",
      route,
      escalation_reason: reason,
      escalation_summary: clip(toOneLine(summary), 200),
      ...(run && { run_id: run.plan.runId, run_brief: brief }),
    },
  };
}
