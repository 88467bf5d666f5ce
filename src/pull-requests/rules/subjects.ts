import { CODER } from "../../engines/rules/agents.js";
import { getFileName } from "../../lib/file-tree.js";
import { plural } from "../../lib/text.js";
import { findPrJob, type Plan } from "../../run/rules/plan.js";
import { findHandoff, listCommits, type RunRecord } from "../../run/rules/record.js";
import { applyCommitStyle } from "./commit-style.js";
import { escapeLine } from "./inert.js";

// The PR's title, and the commits' messages.

const MAX_TITLE = 90;
const MAX_SUBJECT = 72;

const TOOL_COMMITS = {
  format: { subject: "Format the changed files", title: "auto-format" },
  regenerate: { subject: "Regenerate the generated files", title: "regenerate" },
};

function findCoderSubject(run: RunRecord, round: number): string {
  const lines = findHandoff(run, CODER, round)?.commit?.split("\n") ?? [];
  return (
    lines
      .map((line) => line.replace(/^```\w*|^[\s`"']+|[\s`"']+$/g, ""))
      .find((line) => line && !/^<.*>$/.test(line)) ?? ""
  );
}

export function buildPrTitle(run: RunRecord): string {
  const { story, branch, commitStyle } = run.plan;
  return story.title.trim()
    ? escapeLine(applyCommitStyle(story.title, commitStyle, findCoderSubject(run, 1)), MAX_TITLE) || branch
    : branch;
}

/** The coder's own subject, or else the story's title for the first commit, and the coder's summary for a later one. */
export function chooseCoderSubject(run: RunRecord, round: number, paths: readonly string[]): string {
  const { story, commitStyle } = run.plan;
  const isFirst = listCommits(run).length === 0 && !findPrJob(run.plan);
  const sentence =
    findHandoff(run, CODER, round)
      ?.summary.split(/(?<=[.!?])\s|\n/)[0]
      ?.replace(/^[-*] |\.$/g, "") ?? "";
  const isUsable = sentence.includes(" ") && sentence.length <= MAX_SUBJECT;
  const files = paths.length <= 2 ? paths.map(getFileName).join(" and ") : plural(paths.length, "file");
  const subject = findCoderSubject(run, round) || (isFirst ? story.title : isUsable ? sentence : `Update ${files}`);
  return applyCommitStyle(subject, commitStyle, findCoderSubject(run, 1), isFirst ? "feat" : "fix");
}

type MessagePlan = Pick<Plan, "story" | "settings" | "runId" | "taskId" | "commitStyle">;

/** Fills in the `commit_message` setting. Without `by`, it gives the message that a story's first commit would have. */
export function buildCommitMessage(
  plan: MessagePlan,
  round: number,
  by?: { subject: string } | keyof typeof TOOL_COMMITS,
): string {
  const { commitMessage } = plan.settings;
  const tool = typeof by === "string" ? TOOL_COMMITS[by] : undefined;
  const subject =
    typeof by === "object" ? by.subject : applyCommitStyle(tool?.subject ?? plan.story.title, plan.commitStyle);
  const values: Record<string, string> = {
    subject: escapeLine(subject, MAX_TITLE),
    round: String(round),
    title: tool?.title ?? escapeLine(plan.story.title, MAX_TITLE),
    run_id: plan.runId,
    task_id: plan.taskId,
  };
  const filled = commitMessage.replace(/\{(\w+)\}/g, (_, key: string) => values[key] ?? "");
  return tool && !/\{(?:title|subject)\}/.test(commitMessage) ? filled.replace(/$/m, ` (${tool.title})`) : filled;
}
