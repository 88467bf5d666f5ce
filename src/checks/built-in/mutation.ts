import { plural } from "../../lib/text.js";
import { findCheckResult } from "../../run/rules/record.js";
import type { CheckInput, CheckOutput } from "../check.js";
import { prepareBatch } from "../command-check.js";
import { changesCode, measureCoverage } from "../evidence/coverage.js";
import { MutantRunner } from "../evidence/mutant-runner.js";
import { shareSurvivors } from "../evidence/survivors.js";
import { nameJobs, notMeasured, readTestRun } from "../evidence/test-runs.js";
import { listNoLongerPassing } from "../rules/evidence/expectations.js";
import type { IdentifiedTest } from "../rules/evidence/match-tests.js";
import { applyMutant, createCallerFinder, listMutants } from "../rules/evidence/mutants.js";
import { type MutantTrial, MutationScore } from "../rules/evidence/mutation-score.js";
import { needsTheChange } from "../rules/evidence/proof.js";

const MIN_BUDGET_SECONDS = 60;
const MAX_TRIALS = 100;

/** Puts small faults into the changed lines, one at a time, and records which tests notice. It blocks nothing by itself. */
export async function run(input: CheckInput): Promise<CheckOutput> {
  const { context, commit, round } = input;
  if (!changesCode(input)) return { outcome: "n_a", note: "the change has no code" };
  const here = await readTestRun(input);
  if ("outcome" in here) return here;
  const coverage = await measureCoverage(input, here);
  if ("outcome" in coverage) return notMeasured(coverage.note ?? "");
  const passing = here.tests.filter(({ status }) => status === "passed");
  const mutants = listMutants(coverage.files, coverage.probes, coverage.hits, passing);
  if (mutants.length === 0 && coverage.hits.size > 0)
    return notMeasured("the changed lines have nothing that can be mutated");
  if (mutants.length === 0) return { outcome: "n_a", note: "no changed line that the tests run can be mutated" };

  const batch = await prepareBatch(input, here.check);
  if ("outcome" in batch) return notMeasured("the dependencies could not be installed");
  const proving = findCheckResult(input.run, round, "proof")?.evidence?.provingTests ?? [];
  const score = new MutationScore(
    mutants,
    proving.filter(needsTheChange).map(({ id }) => id),
  );
  const name = nameJobs(context, "mutant", await context.repo.resolveTree(commit));
  const runner = new MutantRunner(input, here.check, { ...batch, name });
  const budget = context.plan.settings.mutationBudget ?? Math.max(MIN_BUDGET_SECONDS, 2 * here.seconds);
  const problem = await tryMutants(runner, score, { passing, budget, suiteSeconds: here.seconds });
  await runner.close();

  const mutation = score.summarise();
  const { seconds } = runner;
  if (mutation.tried === 0) return notMeasured(problem ?? "no mutant compiled and took effect", { seconds });
  await shareSurvivors(context, round, mutation.survivors);
  const untried = mutation.untried > 0 ? `, and there was no time for ${mutation.untried} more` : "";
  const note = `the tests kill ${mutation.killed} of ${plural(mutation.tried, "mutant")}${untried}`;
  return { outcome: "passed", note, evidence: { mutation }, seconds };
}

interface Limits {
  passing: readonly IdentifiedTest[];
  budget: number;
  suiteSeconds: number;
}

/** Gives the reason if it stops before the last mutant. */
async function tryMutants(
  runner: MutantRunner,
  score: MutationScore,
  { passing, budget, suiteSeconds }: Limits,
): Promise<string | undefined> {
  const outOfTime = `its time ran out, after ${Math.round(budget)} s`;
  const ids = new Set(passing.map(({ id }) => id));
  const checked = new Set<unknown>();
  let failing = new Set<string>();
  for (let count = 0, trial = score.chooseNext(); trial && count < MAX_TRIALS; count++, trial = score.chooseNext()) {
    const { mutant, tests } = trial;
    if (!checked.has(mutant.file.syntax)) {
      checked.add(mutant.file.syntax);
      failing = await runUnmutated(runner, trial, budget);
      if (tests.every(({ id }) => failing.has(id)))
        return runner.seconds >= budget ? outOfTime : "the tests do not pass when they are run again";
    }
    const left = budget - runner.seconds;
    if (left <= 0) return outOfTime;
    const hangsAfter = 5 + 2 * suiteSeconds;
    const { results, hits, timedOut } = await runner.run(
      mutant.file,
      applyMutant(mutant),
      tests,
      Math.min(hangsAfter, left),
    );
    if (timedOut && left < hangsAfter) return outOfTime;
    const usable = results.filter(({ id }) => ids.has(id) && !failing.has(id));
    score.record(
      trial,
      mutant.mutation.runtime ? createCallerFinder(hits, usable)(0, mutant.file.syntax) : usable,
      timedOut,
    );
  }
  return undefined;
}

/** Makes sure that the tests pass without a mutant, or a failure would prove nothing. Gives the ids of those that do not. */
async function runUnmutated(runner: MutantRunner, trial: MutantTrial, budget: number): Promise<Set<string>> {
  const { file } = trial.mutant;
  const { tests } = trial;
  const text = file.syntax.silenceTools?.(file.text) ?? file.text;
  const { results } = await runner.run(file, text, tests, Math.max(1, budget - runner.seconds));
  const skipped = new Set(results.flatMap(({ id, status }) => (status === "skipped" ? id : [])));
  const failing = [...listNoLongerPassing(tests, results), ...tests.filter(({ id }) => skipped.has(id))];
  if (failing.length === 0 || !runner.canSelect || runner.seconds >= budget)
    return new Set(failing.map(({ id }) => id));
  runner.canSelect = false;
  return runUnmutated(runner, trial, budget);
}
