// The keeper: a detached process that minds one job. It owns the job's deadline, output and exit status, so the job
// outlives the worker that asked for it. It starts for every turn and check, so it loads as little as it can.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { copyFile, mkdir, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { json } from "node:stream/consumers";
import { isShortOfRoom } from "../adapters/host/disk.js";
import { toJson, writeOnce } from "../adapters/host/files.js";
import { packageFile } from "../adapters/host/package.js";
import { identify } from "../adapters/host/processes.js";
import { jobFiles } from "../adapters/run-store/job-files.js";
import { launch } from "../adapters/sandboxes/launch.js";
import { INSIDE } from "../adapters/sandboxes/sandbox.js";
import { messageOf } from "../domain/errors.js";
import { KILLED } from "../domain/failures.js";
import { AwakeClock } from "./awake-clock.js";
import { BoundedLog } from "./bounded-log.js";
import { DiskLimit } from "./disk-limit.js";
import type { Job, JobExit } from "./job.js";
import { Egress } from "./network/egress.js";
import { Redactor } from "./redactor.js";
import { serveRelay } from "./relay-server.js";
import type { Vigil } from "./vigil.js";

const MAX_OUTPUT_BYTES = 1024 ** 3;
const VIGIL_AFTER_SECONDS = 3;
/** For an engine that has stopped answering. A sandbox that it does start later ends, having no keeper. */
const [START_SECONDS, KILL_SECONDS] = [300, 60];

type End = Pick<JobExit, "end" | "code" | "message">;

const cancelled = once(process, "SIGTERM");
const job = (await json(process.stdin)) as Job;
const files = jobFiles(job.dir);
const clock = new AwakeClock();
const egress = new Egress(job);
const redactors = [new Redactor(job.secrets), new Redactor(job.secrets)] as const;

const end = (kind: End["end"], code: number | null = null, message = ""): End => ({ end: kind, code, message });

function within<T>(seconds: number, work: Promise<T>): Promise<T | null> {
  const deadline = clock.seconds + seconds;
  return Promise.race([work, clock.until((now) => (now > deadline ? null : undefined))]);
}

/** Loading the engines takes a while, so a turn is left to start first. What it printed meanwhile is in its log. */
async function keepVigil(onBegun: (vigil: Vigil) => void): Promise<End> {
  const agent = await clock.until((seconds) => (seconds > VIGIL_AFTER_SECONDS ? job.agent : undefined));
  const vigil = new (await import("./vigil.js")).Vigil(agent, clock);
  vigil.printed(readFileSync(files.stdout));
  onBegun(vigil);
  return end(await clock.until((seconds) => vigil.verdict(seconds)));
}

async function mind(): Promise<End> {
  await mkdir(files.system, { recursive: true });
  await copyFile(packageFile("dist/keeper/relay.mjs"), join(files.system, "relay.mjs"));
  if (job.javaTrustStore) {
    const { javaTrustStore } = await import("./network/java-trust-store.js");
    await writeFile(join(files.system, basename(INSIDE.javaTrustStore)), javaTrustStore(await egress.certificates()));
  }
  const stdout = new BoundedLog(files.stdout, job.logBytes, redactors[0]);
  const stderr = new BoundedLog(files.stderr, job.logBytes, redactors[1]);
  const argv = ["node", `${INSIDE.system}/relay.mjs`];
  const { name, mounts, limits } = job;
  const launching = launch(job.sandbox, { name, systemDir: files.system, mounts, argv, limits });
  const sandbox = await within(START_SECONDS, launching);
  if (!sandbox) return end("sandbox_failed", null, `the sandbox had not started after ${START_SECONDS} s`);
  const writable = mounts.flatMap(({ source, writable }) => (writable ? source : []));
  const disk = await DiskLimit.start(writable, limits.diskMb);
  const overOutput = clock.until(() =>
    stdout.bytesSeen + stderr.bytesSeen > MAX_OUTPUT_BYTES ? "it printed more than 1 GB" : undefined,
  );
  let complaint = "";
  sandbox.stderr.on("data", (chunk: Buffer) => {
    complaint = (complaint + chunk.toString()).slice(-2000);
  });
  try {
    let vigil: Vigil | undefined;
    const watched = keepVigil((begun) => {
      vigil = begun;
    });
    const served = serveRelay(sandbox, job, egress, {
      stdout(chunk) {
        stdout.write(chunk);
        vigil?.printed(chunk);
      },
      stderr: (chunk) => stderr.write(chunk),
      traffic: () => vigil?.signOfLife(),
    });
    return await Promise.race([
      served.then((code) => end("exited", code)),
      sandbox.exited.then((code) =>
        end("sandbox_failed", code, complaint.trim() || `the sandbox ended with exit code ${code}`),
      ),
      clock.until((seconds) => (seconds >= job.timeoutSeconds ? "timed_out" : undefined)).then(end),
      watched,
      Promise.race([sandbox.overLimit, disk.exceeded(), overOutput]).then((what) => {
        stderr.write(Buffer.from(`\nThe sandbox was ended: ${what}.\n`));
        return end("exited", KILLED);
      }),
      cancelled.then(() => end("cancelled")),
    ]);
  } finally {
    await within(KILL_SECONDS, sandbox.kill());
    await egress.close();
    await disk.reclaim();
    for (const log of [stdout, stderr]) log.close();
  }
}

// A retried activity may start a second keeper for the same job. The first to claim it runs it.
if (await writeOnce(files.owner, toJson(await identify(process.pid)))) {
  const ended = await mind().catch((error: unknown) => end("sandbox_failed", null, messageOf(error)));
  await rm(files.system, { recursive: true, force: true });
  const times = { at: new Date().toISOString(), seconds: clock.seconds, slept: clock.wokeAt !== undefined };
  const seen = {
    blocked: [...egress.blocked],
    redacted: redactors.some(({ found }) => found),
    answeredBy: egress.answeredBy,
    refusedBy: egress.meter?.refusedBy,
    diskFull: await isShortOfRoom(job.dir),
  };
  await writeOnce(files.exit, toJson({ ...ended, ...times, ...seen } satisfies JobExit));
}
process.exit(0);
