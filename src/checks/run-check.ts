import type { CheckName } from "../config/rules/check-names.js";
import { changedFiles } from "../git/diff.js";
import { exists } from "../host/files.js";
import type { Host } from "../run/context.js";
import { unlessPaused } from "../run/endings.js";
import { getImage } from "../run/rules/plan.js";
import { gateAt, headAt, listSteps, type RunRecord } from "../run/rules/record.js";
import { checkName, type StepOf } from "../run/rules/steps.js";
import type { RunRef } from "../workflows/contract.js";
import { commandCheck, type Found, type Subject } from "./command-check.js";
import { integrityCheck } from "./integrity-check.js";
import { proofCheck } from "./proof-check.js";
import { CHECK_KINDS, type Check, isGreen } from "./rules/checks.js";
import { checkResultSchema } from "./rules/result.js";
import { secretsCheck } from "./secrets-check.js";

/** Runs one check on the round's commit, and records its result. */
export async function runCheck(host: Host, ref: RunRef, round: number, name: CheckName): Promise<void> {
  const context = await host.openRunContext(ref);
  const { dir, plan, repo } = context;
  const run = await dir.read();
  const { check, result } = gateAt(run, round).find((entry) => entry.check.name === name) ?? {};
  if (!check) throw new Error(`The run has no check "${name}".`);
  if (result) return;
  // One that is under way is seen to its end.
  if (!(await exists(dir.job(checkName({ round, name }))))) unlessPaused(run);

  const commit = headAt(run, round);
  const [tree, files] = await Promise.all([repo.resolveTree(commit), changedFiles(repo.git, plan.base.sha, commit)]);
  const earlier = reusable(run, check, commit, tree);
  const subject = { context, check, round, commit, files };
  const found = earlier
    ? { ...earlier, seconds: 0, reusedFrom: earlier.reusedFrom ?? earlier.round }
    : await (BUILT_IN[name] ?? commandCheck)(subject);
  await host.record(dir, {
    ...checkResultSchema.parse(found),
    kind: "check",
    at: new Date().toISOString(),
    round,
    name,
    commit,
    tree,
    image: getImage(plan),
  });
}

/** The checks that have code of their own. Any other runs the project's command for it. */
const BUILT_IN: Partial<Record<CheckName, (subject: Subject) => Promise<Found>>> = {
  proof: proofCheck,
  integrity: integrityCheck,
  secrets: secretsCheck,
};

/** What has passed on the same files in the same image is not run again. A failure may have been chance, and always is. */
function reusable(run: RunRecord, { name }: Check, commit: string, tree: string): StepOf<"check"> | undefined {
  const rewrites = ["format", "regenerate"].includes(CHECK_KINDS[name].stage);
  return listSteps(run, "check").findLast(
    (step) =>
      step.name === name &&
      step.image === getImage(run.plan) &&
      (rewrites ? step.commit === commit : step.tree === tree) &&
      isGreen(step.outcome),
  );
}
