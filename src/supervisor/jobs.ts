import { watch } from "node:fs";
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { exists, readJsonIfWhole, readTail, unlessMissing } from "../host/files.js";
import { isRunning, type ProcessId, terminate } from "../host/processes.js";
import { type JobExit, jobExitSchema, type SandboxJob } from "./job.js";
import { getJobFiles } from "./job-files.js";
import { SupervisorPool } from "./pool.js";

const ownerSchema = z.object({ pid: z.int(), started: z.string() });

/** How a worker runs its turns and checks. */
export interface JobRunner {
  ensureJob: typeof ensureJob;
  cancelJob: typeof cancelJob;
}

const supervisors = new SupervisorPool();

/** Runs each job under a supervisor, which outlives the worker. */
export const detachedJobs: JobRunner = { ensureJob, cancelJob };

/** The job's folder is watched for changes, so polling is only needed to notice a dead supervisor. */
const POLL_MS = 1000;
const CANCEL_GRACE_MS = 5000;

/**
 * Runs a job to its end, exactly once. It adopts a job that is already running, and reads the result of one that has
 * ended. In those cases `prepare` is not called. Aborting `signal` stops the waiting but not the job.
 */
export async function ensureJob(
  dir: string,
  prepare: () => Promise<Omit<SandboxJob, "dir">>,
  signal: AbortSignal,
): Promise<JobExit> {
  const files = getJobFiles(dir);
  await mkdir(dir, { recursive: true });
  let started: ProcessId | undefined;
  if (!(await exists(files.owner))) {
    const job = { ...(await prepare()), dir };
    signal.throwIfAborted();
    started = await supervisors.assign(job);
  }
  const changes = watchFolder(dir, signal);
  try {
    for (;;) {
      const changed = changes.next();
      // The order matters, because a supervisor writes its exit file before it exits.
      const alive = (await isRunning(started)) || (await isRunning(await readJsonIfWhole(files.owner, ownerSchema)));
      const exit = await readJsonIfWhole(files.exit, jobExitSchema);
      if (exit) return exit;
      if (!alive) {
        const message = (await readTail(files.supervisorLog, 1000)).trim() || "its supervisor was killed";
        return jobExitSchema.parse({
          end: "lost",
          code: null,
          at: new Date().toISOString(),
          seconds: 0,
          slept: false,
          message,
        });
      }
      await changed;
      // Keep waiting until the supervisor has claimed the job, because it cannot be cancelled before then.
      if (signal.aborted && (await exists(files.owner))) signal.throwIfAborted();
    }
  } finally {
    changes.close();
  }
}

/**
 * Ends a job's sandbox, and waits until it is gone. The request is a file in the job's folder, because a signal could
 * reach the supervisor just after it had gone on to another job.
 */
export async function cancelJob(dir: string): Promise<void> {
  const files = getJobFiles(dir);
  const findOwner = async () => {
    const owner = (await exists(files.exit)) ? undefined : await readJsonIfWhole(files.owner, ownerSchema);
    return (await isRunning(owner)) ? owner : undefined;
  };
  if (!(await findOwner())) return;
  // If the disk is too full for the file, the supervisor is terminated below.
  await writeFile(files.cancel, "").catch(() => {});
  const deadline = Date.now() + CANCEL_GRACE_MS;
  while (Date.now() < deadline && (await findOwner())) await sleep(25);
  const unresponsive = await findOwner();
  if (unresponsive) await terminate(unresponsive, CANCEL_GRACE_MS);
}

function watchFolder(dir: string, signal: AbortSignal): { next(): Promise<void>; close(): void } {
  let wake = () => {};
  const notify = () => wake();
  const timer = setInterval(notify, POLL_MS);
  signal.addEventListener("abort", notify);
  let watcher: ReturnType<typeof watch> | undefined;
  try {
    watcher = watch(dir, (event) => event === "rename" && notify()).on("error", () => {});
  } catch {
    // The system has no file watches left. The timer is enough.
  }
  return {
    next: () =>
      new Promise((resolve) => {
        wake = resolve;
      }),
    close() {
      clearInterval(timer);
      signal.removeEventListener("abort", notify);
      watcher?.close();
    },
  };
}

/** Ends every job under a folder. */
export async function cancelJobs(parent: string): Promise<void> {
  const names = (await unlessMissing(readdir(parent))) ?? [];
  await Promise.all(names.map((name) => cancelJob(join(parent, name))));
}
