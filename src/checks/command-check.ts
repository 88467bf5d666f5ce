import { join } from "node:path";
import { changedFiles } from "../git/diff.js";
import { digest } from "../lib/digest.js";
import { isUnder } from "../lib/file-tree.js";
import { clip, plural } from "../lib/text.js";
import type { RunContext } from "../run/context.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { getImage } from "../run/rules/plan.js";
import { checkName } from "../run/rules/steps.js";
import { commitTree } from "./commit-tree.js";
import { CHECK_KINDS, type Check, type CheckOutcome, describeCommand, isGreen } from "./rules/checks.js";
import { chainsTools, runsToolsAfterTests } from "./rules/command-steps.js";
import { type CheckResult, compareWithBase, failureSignature } from "./rules/result.js";
import { combineTries } from "./rules/tests/compare.js";
import { type Batch, type BatchResult, runBatch, summariseRuns } from "./run-commands.js";
import { ensureDependencies } from "./setup/dependencies.js";
import { judgeTests } from "./test-check.js";

/** A check, and the commit that it is to judge. */
export interface Subject {
  context: RunContext;
  check: Check;
  round: number;
  commit: string;
  /** What differs from the base. */
  files: { path: string; from: string | null }[];
}

export type Found = Partial<CheckResult> & { outcome: CheckOutcome };

const passed = ({ runs }: BatchResult) => runs.every(({ outcome }) => outcome === "passed");
const failed = ({ runs }: BatchResult) => runs.some(({ outcome }) => outcome === "failed");

/** Runs a check's commands and sets the result against the base commit's. Tests that newly fail are run again. */
export async function commandCheck(subject: Subject): Promise<Found> {
  const { context, check, round } = subject;
  const prepared = await batchFor(subject, check);
  if ("outcome" in prepared) return prepared;
  const uncommitted: string[] = [];
  const batch = {
    ...prepared,
    name: checkName({ round, name: check.name }),
    artifacts: join(context.dir.artifacts(round), check.name),
    afterwards: committer(subject, uncommitted),
  };

  let result = await runOnce(context, check, batch);
  let found = await judge(subject, result);
  let reruns = 0;
  const isNewFailure = () => check.name === "test" && found.outcome === "failed" && !found.failsOnBase;
  while (!isGreen(found.outcome) && reruns < Math.max(context.plan.settings.checkRetries, isNewFailure() ? 1 : 0)) {
    result = await runAgain(context, check, batch, result, ++reruns);
    found = await judge(subject, result);
  }

  const { jobs, tail, output, seconds, blocked } = result;
  if (uncommitted.length > 0) {
    const note = `it would change ${plural(uncommitted.length, "file")}`;
    const paths = clip(uncommitted.join("\n"), 4000);
    return { outcome: "failed", note, tail: paths, jobs, seconds, reruns, signature: failureSignature(paths) };
  }
  return { ...found, jobs, tail, seconds, reruns, blocked, signature: passed(result) ? "" : failureSignature(output) };
}

async function judge(subject: Subject, result: BatchResult): Promise<Found> {
  const { context, check } = subject;
  const isTest = check.name === "test";
  // Tests that pass are compared too, since some may not have been reached. An eval spares itself that.
  const isComparable =
    isTest &&
    getBehaviour(context.plan).triesChecksOnBase &&
    (!getBehaviour(context.plan).prJob || check.source === "detected" || result.runs.some(({ tests }) => tests));
  const needsBase = failed(result) || isComparable || result.runs.some(({ findings }) => findings.length > 0);
  const base = needsBase ? await runOnBase(context, check) : undefined;
  return isTest ? judgeTests(subject, result, base) : compareWithBase(result.runs, base?.runs);
}

/** A failure in one tool of a chain keeps the later ones from running, so such a run is incomplete. */
async function runOnce(context: RunContext, check: Check, batch: Batch): Promise<BatchResult> {
  const result = await runBatch(context, batch);
  if (!failed(result)) return result;
  const tree = await context.host.readCommitFiles(context, batch.on);
  const isChain = check.name === "test" ? runsToolsAfterTests : chainsTools;
  const chained = await Promise.all(check.commands.map((command) => isChain(tree, command)));
  const runs = result.runs.map((run, index) => ({ ...run, incomplete: run.incomplete || chained[index] === true }));
  return { ...result, runs };
}

/** Runs a batch again on a new copy, and gives what the tries show together. */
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

/** How to run a check's commands on the subject's commit, or the result if its dependencies do not install. */
export async function batchFor(
  { context, round, commit, files }: Subject,
  { name, commands }: Check,
): Promise<Omit<Batch, "name"> | Found> {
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
      signature: failureSignature(output),
    };
  }
  const changed = files.flatMap(({ path, from }) => (from ? [from, path] : path));
  return {
    on: commit,
    commands,
    layer: dependencies.layer,
    changed,
    services: name !== "format",
    parsed: CHECK_KINDS[name].parsed,
    ...(name === "test" && { testedCommit: commit }),
  };
}

/**
 * The same check on the base commit. It runs once in a run, an image and an allowlist. Tests that fail are run again,
 * so that one which failed by chance is not excused when a change really breaks it.
 */
export async function runOnBase(context: RunContext, check: Check): Promise<BatchResult | undefined> {
  const { plan } = context;
  const name = `base_check_${check.name}_${digest([getImage(plan), plan.settings.networkAllow, check.commands.map(describeCommand)], 8)}`;
  return context.host.locks.hold(context.dir.job(name), async () => {
    const prepared = await batchFor({ context, check, round: 0, commit: plan.base.sha, files: [] }, check);
    if ("outcome" in prepared) return undefined;
    const batch = { ...prepared, name };
    const result = await runOnce(context, check, batch);
    const mayExcuse = check.name === "test" && plan.settings.redBase === "ask";
    return mayExcuse && failed(result) ? runAgain(context, check, batch, result, 1) : result;
  });
}

/**
 * The formatter's and the generator's edits are committed. Anything else that a check writes is a by-product.
 * A review commits nothing and a merge-gate only what its merge has made stale, so there they are listed in `uncommitted`.
 */
function committer({ context, check, round, commit, files }: Subject, uncommitted: string[]): Batch["afterwards"] {
  const { repo, plan } = context;
  const { stage, source } = check;
  if (stage !== "format" && stage !== "regenerate") return undefined;
  const changed = new Set(files.map(({ path }) => path));
  const isGenerated = (path: string) => plan.settings.generatedPaths.some((prefix) => isUnder(path, prefix));
  // Nobody asked for a detected formatter, so it does not get to restyle files that the story has not touched.
  const keeps =
    stage === "regenerate"
      ? (path: string, added: boolean) => !added || isGenerated(path)
      : (path: string, added: boolean) =>
          !added && ((source === "declared" && !getBehaviour(plan).prJob) || changed.has(path));
  if (plan.coder || (stage === "regenerate" && getBehaviour(plan).mergesCommit))
    return ({ tree }) => commitTree(context, round, stage, () => repo.snapshotExport(tree, keeps));
  return async ({ tree }) => {
    const edits = await changedFiles(repo.git, commit, await repo.snapshotExport(tree, keeps));
    uncommitted.push(...edits.map(({ path }) => path));
  };
}
