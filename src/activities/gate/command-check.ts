import { join } from "node:path";
import { changedFiles } from "../../adapters/git/diff.js";
import { digest } from "../../domain/digest.js";
import { CHECK_KINDS, type Check, type CheckOutcome } from "../../domain/gate/checks.js";
import { chainsTools } from "../../domain/gate/command-steps.js";
import { type CheckResult, compareWithBase, failureSignature } from "../../domain/gate/result.js";
import { isUnder } from "../../domain/gate/tree.js";
import { imageOf } from "../../domain/run/plan.js";
import { checkName } from "../../domain/run/steps.js";
import { clip, plural } from "../../domain/text.js";
import { commitTree } from "../commit.js";
import type { Workplace } from "../host.js";
import { type Batch, type BatchResult, runBatch } from "./commands.js";
import { dependenciesOf } from "./dependencies.js";

/** A check, and the commit that it is to judge. */
export interface Subject {
  place: Workplace;
  check: Check;
  round: number;
  commit: string;
  /** What differs from the base. */
  files: { path: string; from: string | null }[];
}

export type Found = Partial<CheckResult> & { outcome: CheckOutcome };

const passed = ({ runs }: BatchResult) => runs.every(({ outcome }) => outcome === "passed");

/** Runs a check's commands, again if they fail and retries are allowed, and sets a failure against the base commit's. */
export async function commandCheck(subject: Subject): Promise<Found> {
  const { place, check, round } = subject;
  const batch = await batchFor(subject, check);
  if ("outcome" in batch) return batch;

  let [reruns, seconds] = [-1, 0];
  let result: BatchResult;
  const uncommitted: string[] = [];
  const artifacts = join(place.dir.artifacts(round), check.name);
  do {
    const name = checkName({ round, name: check.name }) + (++reruns > 0 ? `_rerun_${reruns}` : "");
    result = await runBatch(place, { ...batch, name, artifacts, afterwards: committer(subject, uncommitted) });
    seconds += result.seconds;
  } while (!passed(result) && reruns < place.plan.settings.checkRetries);

  if (uncommitted.length > 0) {
    const note = `it would change ${plural(uncommitted.length, "file")}`;
    const tail = clip(uncommitted.join("\n"), 4000);
    return { outcome: "failed", note, tail, jobs: result.jobs, seconds, reruns, signature: failureSignature(tail) };
  }
  const base = result.runs.some(({ outcome }) => outcome === "failed") ? await runOnBase(subject, check) : undefined;
  const { jobs, tail, output, blocked } = result;
  const tree = await place.host.filesOf(place, subject.commit);
  const chained = await Promise.all(check.commands.map((command) => base !== undefined && chainsTools(tree, command)));
  const runs = result.runs.map((run, index) => ({ ...run, incomplete: run.incomplete || chained[index] === true }));
  return {
    ...compareWithBase(runs, base?.runs),
    jobs,
    tail,
    seconds,
    reruns,
    blocked,
    signature: passed(result) ? "" : failureSignature(output),
  };
}

/** How to run a check's commands on the subject's commit, or the result if its dependencies do not install. */
export async function batchFor(
  { place, round, commit, files }: Subject,
  { name, commands }: Check,
): Promise<Omit<Batch, "name"> | Found> {
  const dependencies = await dependenciesOf(place, commit, round);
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
  };
}

/** The same check on the base commit. It runs once in a run, an image and an allowlist, when it is first needed. */
export async function runOnBase(subject: Subject, check: Check): Promise<BatchResult | undefined> {
  const { place } = subject;
  const setting = [imageOf(place.plan) || [], place.plan.settings.networkAllow].flat();
  const name = `base_check_${check.name}${setting.length > 0 ? `_${digest(setting).slice(0, 8)}` : ""}`;
  return place.host.locks.hold(place.dir.job(name), async () => {
    const batch = await batchFor({ ...subject, commit: place.plan.base.sha }, check);
    return "outcome" in batch ? undefined : runBatch(place, { ...batch, name });
  });
}

/**
 * The formatter's and the generator's edits are committed. Anything else that a check writes is a by-product.
 * A review commits nothing and a merge-gate only what its merge has made stale, so there they are listed in `uncommitted`.
 */
function committer({ place, check, round, commit, files }: Subject, uncommitted: string[]): Batch["afterwards"] {
  const { repo, plan } = place;
  const { stage, source } = check;
  if (stage !== "format" && stage !== "regenerate") return undefined;
  const changed = new Set(files.map(({ path }) => path));
  const isGenerated = (path: string) => plan.settings.generatedPaths.some((prefix) => isUnder(path, prefix));
  // Nobody asked for a detected formatter, so it does not get to restyle files that the story has not touched.
  const keeps =
    stage === "regenerate"
      ? (path: string, added: boolean) => !added || isGenerated(path)
      : (path: string, added: boolean) => !added && ((source === "declared" && !plan.job) || changed.has(path));
  if (plan.coder || (stage === "regenerate" && plan.job?.merges))
    return ({ tree }) => commitTree(place, round, stage, () => repo.snapshotExport(tree, keeps));
  return async ({ tree }) => {
    const edits = await changedFiles(repo.git, commit, await repo.snapshotExport(tree, keeps));
    uncommitted.push(...edits.map(({ path }) => path));
  };
}
