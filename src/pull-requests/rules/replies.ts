import { CODER } from "../../engines/rules/agents.js";
import { findPrJob } from "../../run/rules/plan.js";
import { getHead, listSteps, listTurns, type RunRecord } from "../../run/rules/record.js";
import type { Disposition } from "../../run/rules/steps.js";
import { buildMarker } from "./comment-threads.js";
import { quoteBlock } from "./inert.js";
import type { OpenThread } from "./job.js";

/** The files that the coder's commits changed. */
export interface Changes {
  /** The paths that the coder changed in each round. */
  byRound: ReadonlyMap<number, readonly string[]>;
  /** The paths that still differ between the PR's head and the run's last commit. */
  lasting: ReadonlySet<string>;
}

/** The threads that triage has left for the coder. */
export function findThreadsToFix(run: RunRecord): OpenThread[] {
  const [triage] = listSteps(run, "triage");
  const dismissed = new Set(triage?.verdicts.flatMap(({ id, verdict }) => (verdict === "PROCEED" ? [] : id)));
  return (findPrJob(run.plan)?.claims ?? []).filter(({ id }) => !dismissed.has(id));
}

/** The outcome of each thread. Only an approved run has `changes`, and without them no thread counts as fixed. */
export function listDispositions(run: RunRecord, changes?: Changes): Disposition[] {
  return (findPrJob(run.plan)?.claims ?? []).map((openThread) => {
    const { id } = openThread;
    const triaged = listSteps(run, "triage")[0]?.verdicts.find((each) => each.id === id);
    if (triaged?.verdict === "REJECT")
      return { id, disposition: "rejected", detail: `${triaged.evidence}: ${triaged.reason}` };
    if (triaged?.verdict === "NOTHING_TO_REMEDIATE") return { id, disposition: "nothing_to_remediate", detail: "" };
    return { id, ...readCoderAnswer(run, openThread, changes) };
  });
}

function readCoderAnswer(
  run: RunRecord,
  { id, path }: OpenThread,
  changes: Changes | undefined,
): Omit<Disposition, "id"> {
  const answers = listTurns(run, CODER).flatMap(({ round, outcome }) => {
    const entries = outcome.kind === "done" ? (outcome.handoff?.findings ?? []) : [];
    // After round 1, an id without the `external/` prefix refers to a reviewer's finding.
    const entry = entries.find((each) => each.id === id || (round === 1 && `external/${each.id}` === id));
    return entry ? { round, status: entry.status, detail: entry.coderResponse || entry.rationale } : [];
  });
  const { status, detail = "" } = answers.at(-1) ?? {};
  if (status === "disputed" || status === "needs-decision") return { disposition: "disputed", detail };
  if (status === "accepted") return { disposition: "no_change_needed", detail };
  if (status !== "fixed") return { disposition: "unaddressed", detail: "" };
  if (!changes) return { disposition: "unaddressed", detail: detail || "It gave no account." };
  const touched = answers
    .filter((each) => each.status === "fixed")
    .flatMap(({ round }) => changes.byRound.get(round) ?? []);
  if (touched.length === 0) return { disposition: "unaddressed", detail: "" };
  // If the fix touched the file that the comment is on, that file alone shows whether the fix was undone.
  const fixedPaths = path && touched.includes(path) ? [path] : touched;
  return fixedPaths.some((each) => changes.lasting.has(each))
    ? { disposition: "fixed", detail }
    : { disposition: "reverted", detail: "" };
}

export function renderReply(run: RunRecord, openThread: OpenThread, { disposition, detail }: Disposition): string {
  const sentences: Record<Disposition["disposition"], string> = {
    fixed: `Fixed in ${getHead(run)}.`,
    rejected: "Not changed: triage found that the code does not bear this out.",
    disputed: "Not changed: the coder disagrees.",
    no_change_needed: "Not changed: the coder found that no change is needed.",
    reverted: "Not fixed: a change for this was made, and undone again during review.",
    nothing_to_remediate: "Nothing was changed, since this was not read as asking for a change.",
    unaddressed: detail
      ? `Not confirmed: the coder says that ${getHead(run)} fixes this, and it was pushed without the panel's approval.`
      : "Not addressed: the run made no change that it could tie to this.",
  };
  // Only inline comments have threads, so a reply to any other comment links to it.
  const about =
    openThread.path === null ? `On [this comment](${encodeURI(openThread.url).replaceAll(")", "%29")}): ` : "";
  return [
    buildMarker({ answers: openThread.keys.join(",") }),
    about + sentences[disposition],
    ...(detail ? [quoteBlock(detail, 2500)] : []),
  ].join("\n\n");
}
