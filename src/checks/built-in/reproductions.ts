import { plural } from "../../lib/text.js";
import { computeLedger } from "../../run/rules/record.js";
import type { CheckInput, CheckOutput } from "../check.js";
import { reproduce } from "../evidence/reproduce.js";
import type { ReproductionRun } from "../rules/evidence/schema.js";

/** Runs again each reviewer's reproduction that has ever failed. Its finding cannot close until it passes. */
export async function run(input: CheckInput): Promise<CheckOutput> {
  const began = Date.now();
  const reproductions: (ReproductionRun & { id: string })[] = [];
  for (const { id, status, reproduction } of computeLedger(input.run, input.round, { beforeReviews: true })) {
    if (reproduction?.hasFailed && status !== "out-of-scope")
      reproductions.push({ id, ...(await reproduce(input, reproduction)) });
  }
  if (reproductions.length === 0) return { outcome: "n_a", note: "no finding has been reproduced" };
  const passing = reproductions.filter(({ result }) => result === "passes").length;
  return {
    outcome: passing === reproductions.length ? "passed" : "failed",
    note: `${passing} of ${plural(reproductions.length, "reproduction")} now pass`,
    evidence: { reproductions },
    seconds: (Date.now() - began) / 1000,
  };
}
