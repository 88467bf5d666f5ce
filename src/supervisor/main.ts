// The supervisor is a detached process that runs one job at a time. It owns the job's deadline, output and exit status,
// so the job outlives the worker that started it. While that worker is there, it goes on to take another job.

import { once } from "node:events";
import { appendFileSync, existsSync } from "node:fs";
import { inspect } from "node:util";
import { toJson, writeOnce } from "../host/files.js";
import { identify } from "../host/processes.js";
import type { SandboxJob } from "./job.js";
import { getJobFiles } from "./job-files.js";
import { superviseJob } from "./supervise.js";

const CANCEL_POLL_MS = 100;
/** How long a finished job's connections may take to close. */
const CLOSING_MS = 500;

let isTerminated = false;
let logFile: string | undefined;

process.on("message", (job: SandboxJob) => void runJob(job));
process.on("uncaughtExceptionMonitor", (error) => logFile && appendFileSync(logFile, `${inspect(error)}\n`));
process.on("SIGTERM", () => {
  isTerminated = true;
  if (process.connected) process.disconnect();
});

async function runJob(job: SandboxJob): Promise<void> {
  const files = getJobFiles(job.dir);
  logFile = files.supervisorLog;
  // A retried activity may give the same job to a second supervisor. The first to claim it runs it.
  if (!(await writeOnce(files.owner, toJson(await identify(process.pid))))) process.exit(0);
  const cancel = new AbortController();
  const poll = setInterval(() => (isTerminated || existsSync(files.cancel)) && cancel.abort(), CANCEL_POLL_MS);
  await superviseJob(job, once(cancel.signal, "abort"));
  clearInterval(poll);
  await exitUnlessIdle();
  if (process.connected) process.send?.("idle", () => {});
}

/** Nothing of one job may go on during the next. If the job has left a request or a process, exiting ends it. */
async function exitUnlessIdle(): Promise<void> {
  const deadline = setTimeout(() => process.exit(0), CLOSING_MS).unref();
  process.channel?.unref();
  await once(process, "beforeExit");
  process.channel?.ref();
  clearTimeout(deadline);
}
