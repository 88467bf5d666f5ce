import type { ChildProcess } from "node:child_process";
import { getPackageFile } from "../host/package.js";
import { identify, type ProcessId, spawnDetached } from "../host/processes.js";
import { pickBasicVariables } from "../lib/environment.js";
import type { SandboxJob } from "./job.js";
import { getJobFiles } from "./job-files.js";

/** A supervisor that gets no job for this long is dismissed, and gives its memory back. */
const IDLE_MS = 60_000;

/** Starting a supervisor and loading its broker take longer than most jobs' own set-up, so idle ones are used again. */
export class SupervisorPool {
  private readonly idle = new Map<ChildProcess, NodeJS.Timeout>();

  /** Gives a job to a supervisor. Returns undefined if that has exited already. */
  async assign(job: SandboxJob): Promise<ProcessId | undefined> {
    const supervisor = this.takeIdle() ?? (await this.start(getJobFiles(job.dir).supervisorLog));
    await new Promise((resolve) => supervisor.send(job, resolve));
    return supervisor.pid === undefined ? undefined : identify(supervisor.pid);
  }

  /** Takes the one that worked last, so that those which are not needed run out of time. */
  private takeIdle(): ChildProcess | undefined {
    const supervisor = [...this.idle.keys()].at(-1);
    if (supervisor) this.remove(supervisor);
    return supervisor;
  }

  private remove(supervisor: ChildProcess): void {
    clearTimeout(this.idle.get(supervisor));
    this.idle.delete(supervisor);
  }

  private addIdle(supervisor: ChildProcess): void {
    const dismiss = () => {
      this.remove(supervisor);
      if (supervisor.connected) supervisor.disconnect();
    };
    this.idle.set(supervisor, setTimeout(dismiss, IDLE_MS).unref());
  }

  private async start(log: string): Promise<ChildProcess> {
    const main = getPackageFile("dist/bundled/supervisor/main.js");
    const env = pickBasicVariables(process.env);
    const supervisor = await spawnDetached(process.execPath, [main], { env, log, ipc: true });
    supervisor.on("message", () => this.addIdle(supervisor));
    supervisor.on("disconnect", () => this.remove(supervisor));
    supervisor.channel?.unref();
    return supervisor;
  }
}
