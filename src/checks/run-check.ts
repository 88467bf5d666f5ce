import { type CheckName, getCheckDefinition } from "../config/rules/check-names.js";
import { exists } from "../host/files.js";
import type { Host } from "../run/context.js";
import { throwIfPaused } from "../run/endings.js";
import { getImage } from "../run/rules/plan.js";
import { getGate, getHead, listSteps, type RunRecord } from "../run/rules/record.js";
import { getCheckStepName, type StepOf } from "../run/rules/steps.js";
import type { RunRef } from "../workflows/contract.js";
import { loadBuiltInCheck } from "./check.js";
import { runCommandCheck } from "./command-check.js";
import { type Check, editsFiles, isGreen } from "./rules/checks.js";
import { checkResultSchema } from "./rules/result.js";

/** Runs one check on the round's commit, and records its result. */
export async function runCheck(host: Host, ref: RunRef, round: number, name: CheckName): Promise<void> {
  const context = await host.openRunContext(ref);
  const { dir, plan } = context;
  const run = await dir.read();
  const { check, result } = getGate(run, round).find((entry) => entry.check.name === name) ?? {};
  if (!check) throw new Error(`The run has no check "${name}".`);
  if (result) return;
  // A pause keeps a check from starting, but one that has started is finished.
  if (!(await exists(dir.job(getCheckStepName({ round, name }))))) throwIfPaused(run);

  const commit = getHead(run, round);
  const [{ tree, files }, head, base] = await Promise.all([
    host.readChange(context, commit),
    host.readCommitFiles(context, commit),
    host.readCommitFiles(context, plan.base.sha),
  ]);
  const earlier = findReusableResult(run, check, commit, tree);
  const perform = getCheckDefinition(name).runs === "built-in" ? await loadBuiltInCheck(name) : runCommandCheck;
  const output = earlier
    ? { ...earlier, seconds: 0, reusedFrom: earlier.reusedFrom ?? earlier.round }
    : await perform({ context, check, round, commit, head, base, files, run });
  await host.record(dir, {
    ...checkResultSchema.parse(output),
    kind: "check",
    at: new Date().toISOString(),
    round,
    name,
    commit,
    tree,
    image: getImage(plan),
  });
}

/** A check that has passed on the same files in the same image is not run again. A failure may be flaky, so it is. */
function findReusableResult(run: RunRecord, check: Check, commit: string, tree: string): StepOf<"check"> | undefined {
  if (getCheckDefinition(check.name).readsHandoffs) return undefined;
  return listSteps(run, "check").findLast(
    (step) =>
      step.name === check.name &&
      step.image === getImage(run.plan) &&
      (editsFiles(check) ? step.commit === commit : step.tree === tree) &&
      isGreen(step.outcome),
  );
}
