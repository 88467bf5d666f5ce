import { failureSignature } from "../../domain/gate/result.js";
import { isTestFile } from "../../domain/gate/test-files.js";
import { checkName } from "../../domain/run/steps.js";
import { allSettled } from "../all-settled.js";
import { batchFor, type Found, runOnBase, type Subject } from "./command-check.js";
import { runBatch } from "./commands.js";

/** Runs the change's tests on the base's source. Tests that pass there too say nothing about the change. */
export async function proofCheck(subject: Subject): Promise<Found> {
  const { place, round, commit, files } = subject;
  const { host, plan, repo } = place;
  const head = await host.filesOf(place, commit);
  const touched = files.flatMap(({ path, from }) => (from ? [from, path] : path)).filter(isTestFile);
  const tests = touched.filter((path) => head.has(path));
  const testCheck = plan.checks.find(({ name }) => name === "test");
  if (!testCheck || tests.length === 0) return { outcome: "n_a", note: "the change adds or changes no test file" };

  const batch = await batchFor(subject, testCheck);
  if ("outcome" in batch) return batch;
  const on = await repo.treeWith(
    plan.base.sha,
    touched.map((path) => head.entry(path) ?? { path }),
  );
  const [result, base] = await allSettled([
    runBatch(place, { ...batch, on, name: checkName({ round, name: "proof" }) }),
    runOnBase(place, testCheck),
  ]);

  const found = { tests: tests.slice(0, 200), jobs: result.jobs, seconds: result.seconds };
  const outcomes = new Set(result.runs.map(({ outcome }) => outcome));
  if (outcomes.size === 1 && outcomes.has("passed")) {
    return {
      ...found,
      outcome: "failed",
      note: "the new and changed tests also pass on the base's source, so they prove nothing about this change",
    };
  }
  if (!outcomes.has("failed"))
    return { ...found, outcome: "errored", note: "the tests could not be run on the base's source", tail: result.tail };
  if (base?.runs.every(({ outcome }) => outcome === "passed"))
    return { ...found, outcome: "passed", note: "the new and changed tests fail on the base's source" };
  if (!base || failureSignature(base.output) === failureSignature(result.output)) {
    return { ...found, outcome: "n_a", note: "the base's tests fail in the same way with or without the new ones" };
  }
  return {
    ...found,
    outcome: "passed",
    note: "the new and changed tests add failures to those that the base already has",
  };
}
