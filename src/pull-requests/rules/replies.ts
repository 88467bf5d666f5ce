import { CODER } from "../../engines/rules/agents.js";
import { findPrJob } from "../../run/rules/plan.js";
import { headAt, listSteps, listTurns, type RunRecord } from "../../run/rules/record.js";
import type { Disposition } from "../../run/rules/steps.js";
import { marker } from "./comment-threads.js";
import { inertBlock } from "./inert.js";
import type { OpenThread } from "./job.js";

/** What the branch shows of the coder's work. */
export interface Changes {
  /** The paths that the coder changed in each round. */
  byRound: ReadonlyMap<number, readonly string[]>;
  /** Those that differ between the PR's head and the run's. */
  lasting: ReadonlySet<string>;
}

/** The claims that triage has left for the coder. */
export function findThreadsToFix(run: RunRecord): OpenThread[] {
  const [triage] = listSteps(run, "triage");
  const dismissed = new Set(triage?.verdicts.flatMap(({ id, verdict }) => (verdict === "PROCEED" ? [] : id)));
  return (findPrJob(run.plan)?.claims ?? []).filter(({ id }) => !dismissed.has(id));
}

/** What became of each claim. Without `changes`, which only an approved run has, none counts as fixed. */
export function listDispositions(run: RunRecord, changes?: Changes): Disposition[] {
  return (findPrJob(run.plan)?.claims ?? []).map((openThread) => {
    const { id } = openThread;
    const triaged = listSteps(run, "triage")[0]?.verdicts.find((each) => each.id === id);
    if (triaged?.verdict === "REJECT")
      return { id, disposition: "rejected", detail: `${triaged.evidence}: ${triaged.reason}` };
    if (triaged?.verdict === "NOTHING_TO_REMEDIATE") return { id, disposition: "nothing_to_remediate", detail: "" };
    return { id, ...codersAnswer(run, openThread, changes) };
  });
}

function codersAnswer(run: RunRecord, { id, path }: OpenThread, changes: Changes | undefined): Omit<Disposition, "id"> {
  const answers = listTurns(run, CODER).flatMap(({ round, outcome }) => {
    const entries = outcome.kind === "done" ? (outcome.handoff?.findings ?? []) : [];
    // A bare number is a reviewer's finding, once there can be any.
    const entry = entries.find((each) => each.id === id || (round === 1 && `external/${each.id}` === id));
    return entry ? { round, status: entry.status, detail: entry.coderResponse || entry.rationale } : [];
  });
  const { status, detail = "" } = answers.at(-1) ?? {};
  if (status === "disputed" || status === "needs-decision") return { disposition: "disputed", detail };
  if (status === "accepted") return { disposition: "no_change_needed", detail };
  if (status === "fixed" && !changes) return { disposition: "unaddressed", detail: detail || "It gave no account." };
  const touched = answers.flatMap((each) => (each.status === "fixed" && changes?.byRound.get(each.round)) || []);
  if (status !== "fixed" || touched.length === 0) return { disposition: "unaddressed", detail: "" };
  const telling = path && touched.includes(path) ? [path] : touched;
  return telling.some((each) => changes?.lasting.has(each))
    ? { disposition: "fixed", detail }
    : { disposition: "reverted", detail: "" };
}

export function replyTo(run: RunRecord, openThread: OpenThread, { disposition, detail }: Disposition): string {
  const said: Record<Disposition["disposition"], string> = {
    fixed: `Fixed in ${headAt(run)}.`,
    rejected: "Not changed: triage found that the code does not bear this out.",
    disputed: "Not changed: the coder disagrees.",
    no_change_needed: "Not changed: the coder found that no change is needed.",
    reverted: "Not fixed: a change for this was made, and undone again during review.",
    nothing_to_remediate: "Nothing was changed, since this was not read as asking for a change.",
    unaddressed: detail
      ? `Not confirmed: the coder says that ${headAt(run)} fixes this, and it was pushed without the panel's approval.`
      : "Not addressed: the run made no change that it could tie to this.",
  };
  // Only an inline thread can be replied in.
  const about =
    openThread.path === null ? `On [this comment](${encodeURI(openThread.url).replaceAll(")", "%29")}): ` : "";
  return [
    marker({ answers: openThread.keys.join(",") }),
    about + said[disposition],
    ...(detail ? [inertBlock(detail, 2500)] : []),
  ].join("\n\n");
}
