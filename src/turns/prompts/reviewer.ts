import { GENERALIST, PERSONAS } from "../../config/rules/profiles.js";
import { atLeast, CODER, type Reviewer, SEVERITIES } from "../../engines/rules/agents.js";
import { type DiffFile, readDiff } from "../../git/diff.js";
import { isGenerated } from "../../git/rules/diff-budget.js";
import { filesUnder } from "../../host/files.js";
import { INSIDE } from "../../lib/sandbox-paths.js";
import { fence, oneLine } from "../../lib/text.js";
import type { RunContext } from "../../run/context.js";
import { awaitsDecision, isIntegrity, openFindings } from "../../run/rules/ledger.js";
import type { Try } from "../../run/rules/next-try.js";
import { findPrJob, regeneratedPaths } from "../../run/rules/plan.js";
import { headAt, lastTurnBefore, ledgerAt, type RunRecord } from "../../run/rules/record.js";
import type { Briefing } from "../take-turn.js";
import { jobView } from "./pr-job.js";
import { promptText, render } from "./render.js";
import { contextFiles, findingsView, gateView, turnView } from "./views.js";

const LISTED_FILES = 300;

export async function reviewerBriefing(
  runContext: RunContext,
  run: RunRecord,
  round: number,
  reviewer: Reviewer,
  attempt: Try,
): Promise<Briefing> {
  const { role } = reviewer;
  const { dir, plan, repo } = runContext;
  const ledger = ledgerAt(run, round, { beforeReviews: true });
  const weakenings = findingsView(plan, openFindings(ledger).filter(isIntegrity));
  const context = await contextFiles(runContext, run, round);
  // A file and not part of the prompt: a reviewer who has read the coder's account looks where it points.
  const account = await dir.readHandoff(round, CODER);
  if (account) context["coder-handoff.md"] = account;
  const common = {
    ...turnView(run, role, round, attempt),
    ...findingsView(plan, openFindings(ledger, role)),
    hasQuestions: openFindings(ledger, role).some(awaitsDecision),
    weakenings: weakenings.hasFindings && weakenings,
    name: role,
    blockingSeverities: SEVERITIES.filter((severity) => atLeast(severity, reviewer.threshold)).join(", "),
  };
  if (attempt.problems.length > 0 && attempt.session) return { prompt: render("reviewer-correction", common), context };

  const head = headAt(run, round);
  // A reviewer that remembers its last review sees the fixes. One in a new session sees the whole change.
  const lastReview = lastTurnBefore(run, role, round);
  const sinceLastReview = lastReview > 0 && attempt.session !== null;
  const ownReview = sinceLastReview ? undefined : await dir.readHandoff(lastReview, role);
  if (ownReview) context["last-review.md"] = ownReview;
  const from = sinceLastReview ? headAt(run, lastReview) : (findPrJob(plan)?.reviewFrom ?? plan.base.sha);
  const artifacts = (await filesUnder(dir.artifacts(round))).map((name) => oneLine(`${INSIDE.artifacts}/${name}`));
  const view = {
    ...common,
    ...jobView(run),
    ...gateView(run, round),
    ...diffView(
      await readDiff(repo.git, { from, to: head, rules: plan.base.sha, regenerated: regeneratedPaths(plan) }),
    ),
    focus: reviewer.focus ?? promptText(`personas/${PERSONAS.has(role) ? role : GENERALIST}`).trim(),
    artifacts: artifacts.length > 0 && fence(artifacts.join("\n")),
    reReview: lastReview > 0,
    sinceLastReview,
    hasOwnReview: ownReview !== undefined,
    hasAccount: account !== undefined,
    from,
    head,
  };
  return { prompt: render("reviewer", view), context };
}

function diffView(files: DiffFile[]) {
  const shown = files.filter(({ patch }) => patch);
  // When the list has to be cut too, it names the files of which the most is left out.
  const unseen = (file: DiffFile) => file.patchBytes - file.patch.length;
  const listed =
    files.length <= LISTED_FILES ? files : files.toSorted((a, b) => unseen(b) - unseen(a)).slice(0, LISTED_FILES);
  const more = files.length > listed.length ? [`… and ${files.length - listed.length} more files`] : [];
  const patches = shown.map(({ patch, complete }) =>
    complete ? patch : `${patch}[the rest of this file's diff is left out]\n`,
  );
  return {
    hasChanges: files.length > 0,
    partial: files.some(({ complete, regenerated }) => !complete && !regenerated),
    files: fence([...listed.map(describe), ...more].join("\n")),
    diff: fence(patches.join("").trimEnd(), "diff"),
  };
}

function describe(file: DiffFile): string {
  const size = file.lines ? `+${file.lines.added} -${file.lines.removed}` : "binary or very large";
  const omission = file.complete ? [] : [file.patch ? "shown in part" : "not shown"];
  const remarks = [size, ...(isGenerated(file) ? ["generated"] : []), ...omission].join(", ");
  return oneLine(`${file.status} ${file.from ? `${file.from} -> ` : ""}${file.path} (${remarks})`);
}
