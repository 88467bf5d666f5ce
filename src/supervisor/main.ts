// The supervisor is a detached process that runs one job. It owns the job's deadline, output and exit status, so the
// job outlives the worker that started it. One starts for every turn and check, so it loads as little as it can.

import { once } from "node:events";
import { json } from "node:stream/consumers";
import { toJson, writeOnce } from "../host/files.js";
import { identify } from "../host/processes.js";
import type { SandboxJob } from "./job.js";
import { getJobFiles } from "./job-files.js";
import { superviseJob } from "./supervise.js";

const cancelled = once(process, "SIGTERM");
const job = (await json(process.stdin)) as SandboxJob;
// A retried activity may start a second supervisor for the same job. The first to claim it runs it.
if (await writeOnce(getJobFiles(job.dir).owner, toJson(await identify(process.pid))))
  await superviseJob(job, cancelled);
process.exit(0);
