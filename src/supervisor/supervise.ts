import { readFileSync } from "node:fs";
import { copyFile, mkdir, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { KILLED } from "../engines/rules/failures.js";
import { isShortOfRoom } from "../host/disk.js";
import { toJson, writeOnce } from "../host/files.js";
import { getPackageFile } from "../host/package.js";
import { getErrorMessage } from "../lib/errors.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { launch } from "../sandbox/launch.js";
import { AwakeClock } from "./awake-clock.js";
import { BoundedLog } from "./bounded-log.js";
import { DiskLimit } from "./disk-limit.js";
import type { JobExit, SandboxJob } from "./job.js";
import { getJobFiles } from "./job-files.js";
import { Egress } from "./network/egress.js";
import { Redactor } from "./redactor.js";
import { serveRelay } from "./relay-server.js";
import type { StallDetector } from "./stall-detector.js";

const MAX_OUTPUT_BYTES = 1024 ** 3;
const DETECT_STALLS_AFTER_SECONDS = 3;
/**
 * These two apply when a Docker engine stops responding. A sandbox that it starts later exits, since it has no
 * supervisor.
 */
const START_SECONDS = 300;
const KILL_SECONDS = 60;

type End = Pick<JobExit, "end" | "code" | "message">;

const end = (kind: End["end"], code: number | null = null, message = ""): End => ({ end: kind, code, message });

/** Runs a job in its sandbox until it ends, overruns a limit or is cancelled, and records how it ended. */
export function superviseJob(job: SandboxJob, cancelled: Promise<unknown>): Promise<JobExit> {
  return new JobSupervisor(job, cancelled).run();
}

class JobSupervisor {
  private readonly clock = new AwakeClock();
  private readonly files: ReturnType<typeof getJobFiles>;
  private readonly egress: Egress;
  private readonly redactors: readonly [Redactor, Redactor];
  private stallDetector: StallDetector | undefined;
  private mayBeRunning: true | undefined;

  constructor(
    private readonly job: SandboxJob,
    private readonly cancelled: Promise<unknown>,
  ) {
    this.files = getJobFiles(job.dir);
    this.egress = new Egress(job);
    this.redactors = [new Redactor(job.secrets), new Redactor(job.secrets)];
  }

  async run(): Promise<JobExit> {
    const { clock, egress, files } = this;
    const ended = await this.runSandbox().catch((error: unknown) =>
      end("sandbox_failed", null, getErrorMessage(error)),
    );
    clock.stop();
    await rm(files.system, { recursive: true, force: true });
    const exit: JobExit = {
      ...ended,
      at: new Date().toISOString(),
      seconds: clock.seconds,
      slept: clock.wokeAt !== undefined,
      blocked: [...egress.blocked],
      redacted: this.redactors.some(({ found }) => found),
      answeredBy: egress.answeredBy,
      refusedBy: egress.meter?.refusedBy,
      mayBeRunning: this.mayBeRunning,
      diskFull: await isShortOfRoom(this.job.dir),
    };
    await writeOnce(files.exit, toJson(exit));
    return exit;
  }

  private async runSandbox(): Promise<End> {
    const { job, clock, egress, files } = this;
    await this.writeSystemFiles();
    const stdout = new BoundedLog(files.stdout, job.logBytes, this.redactors[0]);
    const stderr = new BoundedLog(files.stderr, job.logBytes, this.redactors[1]);
    const argv = ["node", `${INSIDE.system}/relay.mjs`];
    const { name, mounts, limits } = job;
    const launching = launch(job.sandbox, { name, systemDir: files.system, mounts, argv, limits });
    const sandbox = await this.within(START_SECONDS, launching);
    if (!sandbox) return end("sandbox_failed", null, `the sandbox had not started after ${START_SECONDS} s`);
    const writable = mounts.flatMap(({ source, writable }) => (writable ? source : []));
    const disk = await DiskLimit.start(writable, limits.diskMb);
    const overOutput = clock.until(() =>
      stdout.bytesSeen + stderr.bytesSeen > MAX_OUTPUT_BYTES ? "it printed more than 1 GB" : undefined,
    );
    let sandboxErrors = "";
    sandbox.stderr.on("data", (chunk: Buffer) => {
      sandboxErrors = (sandboxErrors + chunk.toString()).slice(-2000);
    });
    try {
      const served = serveRelay(sandbox, job, egress, {
        stdout: (chunk) => {
          stdout.write(chunk);
          this.stallDetector?.printed(chunk);
        },
        stderr: (chunk) => stderr.write(chunk),
        traffic: () => this.stallDetector?.recordActivity(),
      });
      return await Promise.race([
        served.then((code) => end("exited", code)),
        sandbox.exited.then((code) =>
          end("sandbox_failed", code, sandboxErrors.trim() || `the sandbox ended with exit code ${code}`),
        ),
        clock.until((seconds) => (seconds >= job.timeoutSeconds ? "timed_out" : undefined)).then(end),
        this.waitForStall(),
        Promise.race([sandbox.overLimit, disk.exceeded(), overOutput]).then((what) => {
          stderr.write(Buffer.from(`\nThe sandbox was ended: ${what}.\n`));
          return end("exited", KILLED);
        }),
        this.cancelled.then(() => end("cancelled")),
      ]);
    } finally {
      if ((await this.within(KILL_SECONDS, sandbox.kill())) === null) this.mayBeRunning = true;
      await egress.close();
      await disk.close();
      for (const log of [stdout, stderr]) log.close();
    }
  }

  private async writeSystemFiles(): Promise<void> {
    const { system } = this.files;
    await mkdir(system, { recursive: true });
    await copyFile(getPackageFile("dist/supervisor/relay.mjs"), join(system, "relay.mjs"));
    if (!this.job.javaTrustStore) return;
    const { buildJavaTrustStore } = await import("./network/java-trust-store.js");
    await writeFile(
      join(system, basename(INSIDE.javaTrustStore)),
      buildJavaTrustStore(await this.egress.certificates()),
    );
  }

  /**
   * Loading the engines takes a while, so the turn starts first. What it printed in the meantime is read from its log.
   */
  private async waitForStall(): Promise<End> {
    const { clock, job } = this;
    const agent = await clock.until((seconds) => (seconds > DETECT_STALLS_AFTER_SECONDS ? job.agent : undefined));
    const stallDetector = new (await import("./stall-detector.js")).StallDetector(agent, clock);
    stallDetector.printed(readFileSync(this.files.stdout));
    this.stallDetector = stallDetector;
    return end(await clock.until((seconds) => stallDetector.verdict(seconds)));
  }

  private within<T>(seconds: number, work: Promise<T>): Promise<T | null> {
    const deadline = this.clock.seconds + seconds;
    return Promise.race([work, this.clock.until((now) => (now > deadline ? null : undefined))]);
  }
}
