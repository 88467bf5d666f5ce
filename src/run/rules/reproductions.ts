import type { Reproduction, ReproductionRun } from "../../checks/rules/evidence/schema.js";

// A reviewer can attach a command or a test to a finding. What it does when it is run outranks what any agent says.

export interface FindingReproduction extends Reproduction, ReproductionRun {
  /** Whether it has ever shown the fault. */
  hasFailed: boolean;
}

interface Reproducible {
  reproduction?: FindingReproduction | undefined;
}

/** Whether a finding's reproduction has shown the fault, and has not passed since. */
export function isReproduced({ reproduction }: Reproducible): boolean {
  return reproduction?.hasFailed === true && reproduction.result !== "passes";
}

/**
 * The reproduction that a finding has after a review that lists it. One that fails is replaced only by another that
 * fails. One that showed nothing is dropped if the reviewer upholds the finding without it.
 */
export function chooseReproduction(
  current: FindingReproduction | undefined,
  offered: (Reproduction & Partial<ReproductionRun>) | undefined,
): FindingReproduction | undefined {
  const { result, output = "" } = offered ?? {};
  if (!offered || !result) return current?.hasFailed ? current : undefined;
  if (result === "fails" || !current?.hasFailed) return { ...offered, result, output, hasFailed: result === "fails" };
  // A fix may have changed the names that the first one used.
  return current.result === "cannot run" ? { ...offered, result, output, hasFailed: true } : current;
}

/** Applies a new run of the reproductions. A finding whose fault has come back is open again. */
export function applyReproductions<Each extends Reproducible & { id: string; status: string }>(
  findings: readonly Each[],
  runs: readonly (ReproductionRun & { id: string })[],
): Each[] {
  return findings.map((finding) => {
    const run = runs.find(({ id }) => id === finding.id);
    if (!run || !finding.reproduction) return finding;
    const hasComeBack = run.result === "fails" && finding.reproduction.result === "passes";
    const reproduction = { ...finding.reproduction, result: run.result, output: run.output };
    return { ...finding, reproduction, ...(hasComeBack && { status: "open" }) };
  });
}

export function describeReproduction({ result, hasFailed }: FindingReproduction): string {
  if (result === "fails") return "The reproduction fails, so the finding stays open until it passes.";
  if (hasFailed)
    return result === "passes"
      ? "The reproduction passes now."
      : "The reproduction no longer runs, so the finding stays open.";
  return `The reproduction ${result === "passes" ? "passes" : "could not run"}, so the finding does not block.`;
}
