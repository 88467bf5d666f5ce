// Stories that start from the same commit would each run the same checks on it. So the finished jobs of a check that
// passed are kept for a while, and a later story copies them and reads them as its own.

import { createHash } from "node:crypto";
import { readFile, rename, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { getCurrentBuild } from "../host/build.js";
import { exists, listFilesUnder, unlessMissing } from "../host/files.js";
import { emptyFolder, removeTree } from "../host/trees.js";
import { digest } from "../lib/digest.js";
import type { RunContext } from "../run/context.js";
import { getJobFiles } from "../supervisor/job-files.js";
import { type Batch, type BatchResult, listJobs } from "./run-commands.js";
import { getSharedFolder } from "./setup/dependencies.js";

/** A result also depends on the host's tools and on the services that the tests reach, which the key cannot cover. */
const FRESH_MS = 3600_000;

/**
 * Runs a batch on the base commit, unless a recent story has, in the same environment. A run with no coder, such as
 * `doctor`'s, is there to try the checks, and always runs them.
 */
export async function runOrShare(
  context: RunContext,
  batch: Batch,
  run: () => Promise<BatchResult>,
): Promise<BatchResult> {
  const { host, dir, plan } = context;
  const jobs = listJobs(batch);
  if (!plan.coder || (await exists(dir.job(batch.name)))) return run();
  const shared = join(getSharedFolder(context), `${batch.name}_${await computeKey(context, batch)}`);

  const isShared = await host.locks.hold(shared, () => restore(context, jobs, shared));
  const result = await run();
  if (isShared) return { ...result, isShared };
  // If it cannot be stored, the next story runs the check.
  if (result.passed) await host.locks.hold(shared, () => store(context, jobs, shared)).catch(() => {});
  return result;
}

/** The first job is copied last, so a run that has it has them all. */
async function restore({ dir }: RunContext, jobs: readonly string[], shared: string): Promise<boolean> {
  for (const job of jobs) await removeTree(dir.job(job));
  const storedAt = (await unlessMissing(stat(shared)))?.mtimeMs ?? 0;
  if (Date.now() - storedAt > FRESH_MS) return false;
  for (const job of jobs.toReversed()) await copyFinishedJob(join(shared, job), dir.job(job));
  return true;
}

async function store({ dir }: RunContext, jobs: readonly string[], shared: string): Promise<void> {
  const draft = `${shared}.tmp`;
  await emptyFolder(draft);
  for (const job of jobs) await copyFinishedJob(dir.job(job), join(draft, job));
  await removeTree(shared);
  await rename(draft, shared);
}

/** The target appears whole or not at all, even after a power cut. */
async function copyFinishedJob(source: string, target: string): Promise<void> {
  const { owner, exit, stdout, stderr, testResults } = getJobFiles(source);
  const draft = `${target}.tmp`;
  const copy = async (file: string) => writeFile(join(draft, basename(file)), await readFile(file), { flush: true });
  await emptyFolder(draft);
  await Promise.all([
    copy(owner),
    copy(exit),
    ...[stdout, stderr, testResults].map((file) => unlessMissing(copy(file))),
  ]);
  await rename(draft, target);
}

async function computeKey({ dir, plan, env, sources, toolchain }: RunContext, batch: Batch): Promise<string> {
  const copied = createHash("sha256");
  for (const name of await listFilesUnder(dir.file("copied")))
    copied.update(`${name}\0`).update(await readFile(dir.file("copied", name)));
  const { sandbox, settings, needs } = plan;
  return digest([batch, sandbox, settings, needs, env, sources, toolchain, copied.digest("hex"), getCurrentBuild()]);
}
