import { join } from "node:path";
import { getCheckDefinition } from "../config/rules/check-names.js";
import { listChangedFiles } from "../git/diff.js";
import { digest } from "../lib/digest.js";
import { isUnder } from "../lib/file-tree.js";
import { clip, plural } from "../lib/text.js";
import type { RunContext } from "../run/context.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { getImage } from "../run/rules/plan.js";
import { getCheckStepName } from "../run/rules/steps.js";
import { type CheckInput, type CheckOutput, listChangedPaths } from "./check.js";
import { commitTree } from "./commit-tree.js";
import { judgeTests } from "./judge-tests.js";
import { type Check, describeCommand, editsFiles, isGreen } from "./rules/checks.js";
import { chainsTools, runsToolsAfterTests } from "./rules/command-steps.js";
import { compareWithBase, digestFailure } from "./rules/result.js";
import { combineTries } from "./rules/tests/compare.js";
import { type Batch, type BatchResult, runBatch, summariseRuns } from "./run-commands.js";
import { ensureDependencies } from "./setup/dependencies.js";
import { runOrShare } from "./shared-base-results.js";

const reportsTests = ({ name }: Check) => getCheckDefinition(name).reports === "tests";
const failed = ({ runs }: BatchResult) => runs.some(({ outcome }) => outcome === "failed");

/** Runs a check's commands, and compares the result with the base commit's. Tests that newly fail are run again. */
export async function runCommandCheck(input: CheckInput): Promise<CheckOutput> {
  const { context, check, round } = input;
  const prepared = await prepareBatch(input, check);
  if ("outcome" in prepared) return prepared;
  const uncommitted: string[] = [];
  const batch = {
    ...prepared,
    name: getCheckStepName({ round, name: check.name }),
    artifacts: join(context.dir.artifacts(round), check.name),
    afterwards: planCommit(input, uncommitted),
  };

  let result = await runOnce(context, check, batch);
  let verdict = await judge(input, result);
  let reruns = 0;
  const isNewFailure = () => reportsTests(check) && verdict.outcome === "failed" && !verdict.failsOnBase;
  while (!isGreen(verdict.outcome) && reruns < Math.max(context.plan.settings.checkRetries, isNewFailure() ? 1 : 0)) {
    result = await runAgain(context, check, batch, result, ++reruns);
    verdict = await judge(input, result);
  }

  const { jobs, tail, output, seconds, blocked } = result;
  if (uncommitted.length > 0) {
    const note = `it would change ${plural(uncommitted.length, "file")}`;
    const paths = clip(uncommitted.join("\n"), 4000);
    return { outcome: "failed", note, tail: paths, jobs, seconds, reruns, signature: digestFailure(paths) };
  }
  return { ...verdict, jobs, tail, seconds, reruns, blocked, signature: result.passed ? "" : digestFailure(output) };
}

async function judge(input: CheckInput, result: BatchResult): Promise<CheckOutput> {
  const { context, check } = input;
  const isTest = reportsTests(check);
  // Even passing tests are compared with the base's, since some may not have run. An eval's sample skips this.
  const isComparable =
    isTest &&
    getBehaviour(context.plan).triesChecksOnBase &&
    (!getBehaviour(context.plan).prJob || check.source === "detected" || result.runs.some(({ tests }) => tests));
  const needsBase = failed(result) || isComparable || result.runs.some(({ findings }) => findings.length > 0);
  const base = needsBase ? await runOnBase(context, check) : undefined;
  return isTest ? judgeTests(input, result, base) : compareWithBase(result.runs, base?.runs);
}

/** A failure in one tool of a chain keeps the later ones from running, so such a run is incomplete. */
async function runOnce(context: RunContext, check: Check, batch: Batch): Promise<BatchResult> {
  const result = await runBatch(context, batch);
  if (!failed(result)) return result;
  const tree = await context.host.readCommitFiles(context, batch.on);
  const isChain = reportsTests(check) ? runsToolsAfterTests : chainsTools;
  const chained = await Promise.all(check.commands.map((command) => isChain(tree, command)));
  const runs = result.runs.map((run, index) => ({ ...run, incomplete: run.incomplete || chained[index] === true }));
  return { ...result, runs };
}

/** Runs a batch again on a fresh copy, and combines its result with that of the earlier tries. */
async function runAgain(
  context: RunContext,
  check: Check,
  batch: Batch,
  earlier: BatchResult,
  number: number,
): Promise<BatchResult> {
  const again = await runOnce(context, check, { ...batch, name: `${batch.name}_rerun_${number}` });
  const runs = again.runs.map((run, index) => combineTries(earlier.runs[index] ?? run, run));
  return { ...summariseRuns(runs), seconds: earlier.seconds + again.seconds };
}

/** The batch that runs a check's commands on a commit, or the check's result if the dependencies do not install. */
export async function prepareBatch(
  { context, round, commit, files }: Pick<CheckInput, "context" | "round" | "commit" | "files">,
  { name, stage, commands }: Check,
): Promise<Omit<Batch, "name"> | CheckOutput> {
  const dependencies = await ensureDependencies(context, commit, round);
  if ("failure" in dependencies) {
    const { jobs, tail, seconds, output, blocked } = dependencies.failure;
    return {
      outcome: "errored",
      note: "the setup command failed on this commit",
      jobs,
      tail,
      seconds,
      blocked,
      signature: digestFailure(output),
    };
  }
  const { reports } = getCheckDefinition(name);
  return {
    on: commit,
    commands,
    layer: dependencies.layer,
    changed: listChangedPaths(files),
    services: stage !== "format",
    parsed: reports === "findings",
    ...(reports === "tests" && { testedCommit: commit }),
  };
}

/**
 * Runs a check on the base commit, once for each run, image and allowlist. Tests that fail are run again, so that a
 * flaky failure on the base does not excuse a real one later.
 */
export async function runOnBase(context: RunContext, check: Check): Promise<BatchResult | undefined> {
  const { plan } = context;
  const name = `base_check_${check.name}_${digest([getImage(plan), plan.settings.networkAllow, check.commands.map(describeCommand)], 8)}`;
  return context.host.locks.hold(context.dir.job(name), async () => {
    const prepared = await prepareBatch({ context, round: 0, commit: plan.base.sha, files: [] }, check);
    if ("outcome" in prepared) return undefined;
    const batch = { ...prepared, name };
    const result = await runOrShare(context, batch, () => runOnce(context, check, batch));
    const mayExcuse = reportsTests(check) && plan.settings.redBase === "ask";
    return mayExcuse && failed(result) ? runAgain(context, check, batch, result, 1) : result;
  });
}

/**
 * Says what to do with the edits of a formatter or a generator. They are normally committed. A review commits nothing,
 * and a merge-gate only what its merge made stale, so there the edited paths are added to `uncommitted`.
 */
function planCommit({ context, check, round, commit, files }: CheckInput, uncommitted: string[]): Batch["afterwards"] {
  const { repo, plan } = context;
  if (!editsFiles(check)) return undefined;
  const { stage, source } = check;
  const changed = new Set(files.map(({ path }) => path));
  const isGenerated = (path: string) => plan.settings.generatedPaths.some((prefix) => isUnder(path, prefix));
  // The operator did not choose a detected formatter, so its edits are kept only for files that the story changed.
  const keeps =
    stage === "regenerate"
      ? (path: string, added: boolean) => !added || isGenerated(path)
      : (path: string, added: boolean) =>
          !added && ((source === "declared" && !getBehaviour(plan).prJob) || changed.has(path));
  if (plan.coder || (stage === "regenerate" && getBehaviour(plan).mergesCommit))
    return ({ tree }) => commitTree(context, round, stage, () => repo.getWorkTree(tree).snapshotSome(keeps));
  return async ({ tree }) => {
    const edits = await listChangedFiles(repo.git, commit, await repo.getWorkTree(tree).snapshotSome(keeps));
    uncommitted.push(...edits.map(({ path }) => path));
  };
}
