import { SURVIVORS_FILE } from "../../checks/evidence/survivors.js";
import { GENERALIST, PERSONAS } from "../../config/rules/profiles.js";
import { atLeast, CODER, type Reviewer, SEVERITIES } from "../../engines/rules/agents.js";
import type { DiffFile } from "../../git/diff.js";
import { isGenerated } from "../../git/rules/diff-budget.js";
import { listFilesUnder } from "../../host/files.js";
import { INSIDE } from "../../lib/sandbox-paths.js";
import { fence, toOneLine } from "../../lib/text.js";
import type { RunContext } from "../../run/context.js";
import { awaitsDecision, isWaivable, openFindings } from "../../run/rules/ledger.js";
import type { Try } from "../../run/rules/next-try.js";
import { findPrJob, listRegeneratedPaths } from "../../run/rules/plan.js";
import { computeLedger, findCheckResult, findLastTurnRound, getHead, type RunRecord } from "../../run/rules/record.js";
import type { Briefing } from "../take-turn.js";
import { buildJobView } from "./pr-job.js";
import { buildReviewerPreview } from "./preview.js";
import { readPrompt, render } from "./render.js";
import { buildFindingsView, buildGateView, buildTurnView, readContextFiles } from "./views.js";

const LISTED_FILES = 300;

export async function buildReviewerBriefing(
  runContext: RunContext,
  run: RunRecord,
  round: number,
  reviewer: Reviewer,
  attempt: Try,
): Promise<Briefing> {
  const { role } = reviewer;
  const { host, dir, plan } = runContext;
  const ledger = computeLedger(run, round, { beforeReviews: true });
  const weakenings = buildFindingsView(plan, openFindings(ledger).filter(isWaivable));
  const context = await readContextFiles(runContext, run, round);
  // The coder's handoff is a file and not part of the prompt, because a reviewer who reads it first looks only where it
  // points.
  const coderHandoff = await dir.readHandoff(round, CODER);
  if (coderHandoff) context["coder-handoff.md"] = coderHandoff;
  const common = {
    ...buildTurnView(run, role, round, attempt),
    ...buildFindingsView(plan, openFindings(ledger, role)),
    hasQuestions: openFindings(ledger, role).some(awaitsDecision),
    weakenings: weakenings.hasFindings && weakenings,
    name: role,
    blockingSeverities: SEVERITIES.filter((severity) => atLeast(severity, reviewer.threshold)).join(", "),
  };
  if (attempt.problems.length > 0 && attempt.session) return { prompt: render("reviewer-correction", common), context };

  const head = getHead(run, round);
  // A reviewer that remembers its last review sees the fixes. One in a new session sees the whole change.
  const lastReview = findLastTurnRound(run, role, round);
  const sinceLastReview = lastReview > 0 && attempt.session !== null;
  const ownReview = sinceLastReview ? undefined : await dir.readHandoff(lastReview, role);
  if (ownReview) context["last-review.md"] = ownReview;
  const from = sinceLastReview ? getHead(run, lastReview) : (findPrJob(plan)?.reviewFrom ?? plan.base.sha);
  const artifacts = (await listFilesUnder(dir.artifacts(round)))
    .filter((name) => !name.startsWith("preview/"))
    .map((name) => toOneLine(`${INSIDE.artifacts}/${name}`));
  const preview = await buildReviewerPreview(runContext, run, round, sinceLastReview ? lastReview : 0);
  const view = {
    ...common,
    ...buildJobView(run),
    ...buildGateView(run, round),
    ...buildDiffView(
      await host.readDiff(runContext, {
        from,
        to: head,
        rules: plan.base.sha,
        regenerated: listRegeneratedPaths(plan),
      }),
    ),
    focus: reviewer.focus ?? readPrompt(`personas/${PERSONAS.has(role) ? role : GENERALIST}`).trim(),
    artifacts: artifacts.length > 0 && fence(artifacts.join("\n")),
    preview: preview.view,
    survivorsFile:
      plan.checks.some(({ name }) => name === "mutation") &&
      findCheckResult(run, round, "proof")?.evidence &&
      SURVIVORS_FILE,
    reReview: lastReview > 0,
    sinceLastReview,
    hasOwnReview: ownReview !== undefined,
    hasAccount: coderHandoff !== undefined,
    from,
    head,
  };
  return { prompt: render("reviewer", view), context, pictures: preview.pictures };
}

function buildDiffView(files: DiffFile[]) {
  const shown = files.filter(({ patch }) => patch);
  // If the list of files has to be cut too, keep the files with the most diff left out.
  const countOmittedBytes = (file: DiffFile) => file.patchBytes - file.patch.length;
  const listed =
    files.length <= LISTED_FILES
      ? files
      : files.toSorted((a, b) => countOmittedBytes(b) - countOmittedBytes(a)).slice(0, LISTED_FILES);
  const more = files.length > listed.length ? [`… and ${files.length - listed.length} more files`] : [];
  const patches = shown.map(({ patch, complete }) =>
    complete ? patch : `${patch}[the rest of this file's diff is left out]\n`,
  );
  return {
    hasChanges: files.length > 0,
    partial: files.some(({ complete, regenerated }) => !complete && !regenerated),
    files: fence([...listed.map(describeFile), ...more].join("\n")),
    diff: fence(patches.join("").trimEnd(), "diff"),
  };
}

function describeFile(file: DiffFile): string {
  const size = file.lines ? `+${file.lines.added} -${file.lines.removed}` : "binary or very large";
  const remarks = [size];
  if (isGenerated(file)) remarks.push("generated");
  if (!file.complete) remarks.push(file.patch ? "shown in part" : "not shown");
  const path = file.from ? `${file.from} -> ${file.path}` : file.path;
  return toOneLine(`${file.status} ${path} (${remarks.join(", ")})`);
}
