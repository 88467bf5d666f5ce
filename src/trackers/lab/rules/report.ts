import { describeCommand } from "../../../checks/rules/checks.js";
import { describeResult } from "../../../checks/rules/result.js";
import { formatCost, plural, printable, withoutFolders } from "../../../lib/text.js";
import { escapeLine, quoteBlock } from "../../../pull-requests/rules/inert.js";
import { CANCELLED, VERDICTS } from "../../../run/rules/endings.js";
import { getBehaviour } from "../../../run/rules/kinds/index.js";
import { getStartCommit, type Plan } from "../../../run/rules/plan.js";
import {
  computeCost,
  findCurrentStop,
  findDelivery,
  getGate,
  getHead,
  getLastGateRound,
  getLastRound,
  getPhase,
  listCommits,
  type RunRecord,
} from "../../../run/rules/record.js";
import type { StepOf } from "../../../run/rules/steps.js";
import { listDisagreements } from "../../rules/disagreements.js";
import { type Form, isFailure, readField, TAGS } from "./forms.js";
import { readAction } from "./outcome.js";
import type { Post } from "./posts.js";

// What the daemon posts when a run has stopped.

export interface RunReportInput {
  /** For a single turn: the forms that the agent wrote, and the paths that it changed. */
  forms: readonly Form[];
  files: readonly string[];
  /** Why its commits are not on the server. */
  unpushed: string | undefined;
  /** The instructions that tell a human how to requeue the issue. */
  advice: string;
}

const TAGGED = new RegExp(String.raw`[[［](?=\W{0,20}(?:${TAGS.join("|")}|HAND.OFF))`, "gi");

/**
 * Puts an agent's text in a code fence. Form tags are escaped too, because another tool may not recognise the fence.
 */
export function quoteAgentText(text: string, limit = 45_000): string {
  return quoteBlock(
    printable(text)
      .replace(TAGGED, "(")
      .replace(/^([\s*_-]{0,10}result):/gim, "$1："),
    limit,
  );
}

function toInertLine(text: string, limit: number): string {
  return escapeLine(printable(text).replace(TAGGED, "("), limit);
}

export function buildRefusalPosts(message: string, advice: string): Post[] {
  if (message === CANCELLED) return [{ verb: "block", text: message, action: `${advice}.` }];
  return [{ verb: "fail", text: `The run could not start.\n\n${quoteAgentText(withoutFolders(message), 4000)}` }];
}

/** The posts that report a run, in order. The last one releases the claim. */
export function buildRunPosts(run: RunRecord, input: RunReportInput): Post[] {
  if (getPhase(run) !== "delivered") return [reportStop(run, input)];
  return getBehaviour(run.plan).isSingleTurn ? reportSingleTurn(run, input) : [reportDelivery(run)];
}

function renderFooter(run: RunRecord, unpushed?: string): string {
  const { branch, runId } = run.plan;
  const where = unpushed ? [`not pushed: ${toInertLine(withoutFolders(unpushed), 500)}`] : [`branch: \`${branch}\``];
  return [
    ...(listCommits(run).length > 0 ? where : []),
    `run: \`${runId}\`, ${plural(getLastRound(run), "round")}, ${formatCost(computeCost(run))}`,
  ].join("\n");
}

function summarizeChecks(run: RunRecord): { command: string; results: string[] } {
  const ran = getGate(run, getLastGateRound(run)).flatMap(({ check, result }) =>
    result && check.commands.length > 0 ? { check, result } : [],
  );
  return {
    command: [...new Set(ran.flatMap(({ check }) => check.commands.map(describeCommand)))].join("\n"),
    results: ran.map(({ check, result }) => `${check.name} ${describeResult(result)}`),
  };
}

function buildDiffCommand(plan: Plan, head: string): string {
  return `git diff --stat ${getStartCommit(plan).slice(0, 12)} ${head.slice(0, 12)}`;
}

function reportDelivery(run: RunRecord): Post {
  const status = findCurrentStop(run)?.status;
  const pr = findDelivery(run)?.pr;
  const head = getHead(run);
  const { command, results } = summarizeChecks(run);
  const verdict = status === "approved" ? "approved" : `delivered by the operator without approval, after ${status}`;
  let checks = results;
  if (!command) checks = ["no check was run"];
  else if (getHead(run, getLastGateRound(run)) !== head) checks = ["this commit has not been checked"];
  return {
    verb: "review",
    commit: head,
    command: command || buildDiffCommand(run.plan, head),
    result: [verdict, ...checks].join("; "),
    text: [...(pr ? [`pull request: ${pr.url}`] : []), renderFooter(run)].join("\n"),
  };
}

function reportStop(run: RunRecord, { unpushed, advice }: RunReportInput): Post {
  const stop = findCurrentStop(run);
  const details = quoteAgentText(
    withoutFolders([stop?.deliveryError ?? stop?.summary, ...listDisagreements(run)].join("\n")),
    20_000,
  );
  const text = `The run has stopped as \`${stop?.status}\`.\n\n${details}\n\n${renderFooter(run, unpushed)}`;
  if (!stop || getPhase(run) === "abandoned")
    return {
      verb: "block",
      text: `The operator has abandoned the run.\n\n${renderFooter(run, unpushed)}`,
      action: `close the issue, or ${advice}.`,
    };
  const needsOperator = stop.deliveryError
    ? !stop.unanswered
    : VERDICTS.includes(stop.status) || stop.summary === CANCELLED;
  if (!needsOperator) {
    const { command } = summarizeChecks(run);
    return { verb: "fail", text, ...(!unpushed && { commit: getHead(run) }), command };
  }
  const task = stop.deliveryError ? "put that right" : "decide how to go on";
  return { verb: "block", text, action: `${task}, then ${advice}. ${describeAlternative(run, stop)}`.trim() };
}

/** What the operator can do on the agent's host, in place of requeueing the issue. */
function describeAlternative(run: RunRecord, stop: StepOf<"stop">): string {
  const { runId } = run.plan;
  const onHost = (words: string) => `\`story-develop ${words}\` on the agent's host`;
  if (stop.deliveryError) return `Where a commit has to go, run ${onHost(`redevelop ${runId}`)}.`;
  if (stop.status === "cost_exceeded")
    return `That starts a new run, with a new budget, from the branch. To go on in the same session, run ${onHost(`resume ${runId} --max-cost-usd USD`)}.`;
  return listCommits(run).length > 0 ? `To take the work as it is, run ${onHost(`deliver ${runId}`)}.` : "";
}

function reportSingleTurn(run: RunRecord, { forms, files, advice }: RunReportInput): Post[] {
  const commit = getHead(run);
  const posts = forms.map((form): Post => {
    const text = quoteAgentText(form.text);
    if (form.tag === "HANDOFF") return { verb: "handoff", to: form.agent ?? "", text };
    if (form.tag === "BLOCKED")
      return { verb: "block", text, action: `${toInertLine(readAction(form) ?? "", 2000)}\n\nThen ${advice}.` };
    if (form.tag !== "EVIDENCE") return { verb: "decision", text };
    const command = readField(form.text, "command")?.slice(0, 2000) || undefined;
    const rest = form.text.replace(/^(?:command|result): +\S.{0,450}(?:\n|$)/gm, "").trim();
    const evidence = {
      text: `The agent reports this, and nobody has run it again.${rest && `\n\n${quoteAgentText(rest)}`}`,
      command,
    };
    if (isFailure(form)) return { verb: "fail", ...evidence, commit };
    const result = toInertLine(readField(form.text, "result") ?? "", 500);
    return command
      ? { verb: "evidence", ...evidence, commit, result }
      : { verb: "evidence", text: quoteAgentText(form.text), result };
  });
  const listed = [...files.slice(0, 100), ...(files.length > 100 ? ["…"] : [])].join("\n");
  const artifact: Post = {
    verb: "evidence",
    commit,
    command: buildDiffCommand(run.plan, commit),
    result: `${plural(files.length, "file")} changed`,
    text: `${quoteAgentText(listed, 10_000)}\n\n${renderFooter(run)}`,
  };
  const ending = ["handoff", "block", "fail"].includes(posts.at(-1)?.verb ?? "") ? posts.pop() : undefined;
  // Any other evidence would reset the count of failures in a row.
  if (ending?.verb === "fail")
    return [
      ...posts.filter(({ verb }) => verb === "decision"),
      { ...ending, text: `${ending.text}\n\n${renderFooter(run)}` },
    ];
  if (ending) return [...posts, ...(files.length > 0 ? [artifact] : []), ending];
  return [
    ...posts,
    files.length > 0 || posts.length === 0 ? { ...artifact, verb: "review" } : { verb: "review", text: "" },
  ];
}
