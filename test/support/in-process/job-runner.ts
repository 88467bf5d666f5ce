// Runs turns and checks in the test's own process. The sandbox, the broker and the meter are the real ones.
import { once } from "node:events";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { exists } from "../../../src/host/files.js";
import { getJobFiles } from "../../../src/supervisor/job-files.js";
import { superviseJob } from "../../../src/supervisor/supervise.js";

const AGENT = { source: fileURLToPath(new URL("agent.mjs", import.meta.url)), target: "/story/agent.mjs" };
/** No process has this start time, so nothing takes the test's process for a job's and signals it. */
const NO_PROCESS = JSON.stringify({ pid: process.pid, started: "never" });

/** `usesRealAgents` is asked before each turn. */
export function createJobRunner(usesRealAgents) {
  const running = new Map();

  async function start(dir, prepare) {
    await mkdir(dir, { recursive: true });
    const job = { ...(await prepare()), dir };
    if (job.network.model && !usesRealAgents()) {
      job.argv = ["node", AGENT.target, ...job.argv];
      job.mounts = [...job.mounts, { ...AGENT, writable: false }];
    }
    await writeFile(getJobFiles(dir).owner, NO_PROCESS);
    const cancel = new AbortController();
    const exit = superviseJob(job, once(cancel.signal, "abort")).finally(() => running.delete(dir));
    running.set(dir, { exit, cancel });
  }

  async function ensureJob(dir, prepare, signal) {
    if (!running.has(dir) && !(await exists(getJobFiles(dir).exit))) await start(dir, prepare);
    signal.throwIfAborted();
    await Promise.race([running.get(dir)?.exit, once(signal, "abort")]);
    signal.throwIfAborted();
    return JSON.parse(await readFile(getJobFiles(dir).exit, "utf8"));
  }

  async function cancelJob(dir) {
    const job = running.get(dir);
    job?.cancel.abort();
    await job?.exit;
  }

  return { ensureJob, cancelJob, cancelAll: () => Promise.allSettled([...running.keys()].map(cancelJob)) };
}
