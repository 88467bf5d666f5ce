import { type ChildProcess, execFile, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { getErrorCode } from "../lib/errors.js";

/** Identifies a process. The start time distinguishes it from a later process with the same pid. */
export interface ProcessId {
  pid: number;
  started: string;
}

export async function identify(pid: number): Promise<ProcessId | undefined> {
  const started = await (process.platform === "linux" ? startFromProc(pid) : startFromPs(pid));
  return started ? { pid, started } : undefined;
}

const BOOT_ID = "/proc/sys/kernel/random/boot_id";

async function startFromProc(pid: number): Promise<string | undefined> {
  try {
    // The service asks several times a second, and these files are in memory.
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const boot = existsSync(BOOT_ID) ? readFileSync(BOOT_ID, "utf8") : "";
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields[0] === "Z" ? undefined : `${boot.trim()}:${fields[19]}`;
  } catch (error) {
    // Any other error says nothing about the process, and treating it as dead would start a second agent.
    if (getErrorCode(error) === "ENOENT" || getErrorCode(error) === "ESRCH") return undefined;
    throw error;
  }
}

async function startFromPs(pid: number): Promise<string | undefined> {
  const env = { LC_ALL: "C", TZ: "UTC" };
  const ps = await promisify(execFile)("/bin/ps", ["-o", "lstart=", "-p", String(pid)], { env }).catch(
    (error: unknown) => {
      if (getErrorCode(error)) throw error;
    },
  );
  return ps?.stdout.trim();
}

export async function isRunning(id: ProcessId | undefined): Promise<boolean> {
  return id !== undefined && (await identify(id.pid))?.started === id.started;
}

/** A killed process takes a moment to release its memory and its ports. */
const EXIT_MS = 5000;

/** Asks a process to exit, and kills it if it is still running after the grace period. */
export async function terminate(id: ProcessId, graceMs: number, request = "SIGTERM"): Promise<void> {
  for (const signal of [request, "SIGKILL"]) {
    if (!(await isRunning(id))) return;
    try {
      process.kill(id.pid, signal);
    } catch (error) {
      if (getErrorCode(error) !== "ESRCH") throw error;
    }
    const deadline = Date.now() + (signal === "SIGKILL" ? EXIT_MS : graceMs);
    while (Date.now() < deadline && (await isRunning(id))) await sleep(25);
  }
}

/** Sends SIGTERM to the process group of a detached child, if the group still exists. */
export function killGroup(pid: number): void {
  try {
    process.kill(-pid, "SIGTERM");
  } catch (error) {
    // macOS answers EPERM for a group that holds only a zombie.
    if (getErrorCode(error) !== "ESRCH" && getErrorCode(error) !== "EPERM") throw error;
  }
}

interface Detached {
  env: NodeJS.ProcessEnv;
  /** Its output is appended to this file. */
  log: string;
  /** Whether it gets a channel for messages. */
  ipc?: boolean;
}

/** Starts a process in its own session, so that it outlives this one. */
export async function spawnDetached(
  program: string,
  args: string[],
  { env, log, ipc }: Detached,
): Promise<ChildProcess> {
  const output = await open(log, "a");
  try {
    const stdio: StdioOptions = ipc ? ["ignore", output.fd, output.fd, "ipc"] : ["pipe", output.fd, output.fd];
    const child = spawn(program, args, { env, cwd: "/", detached: true, stdio });
    await once(child, "spawn");
    child.unref();
    return child;
  } finally {
    await output.close();
  }
}

/** Like `spawnDetached`, for a process that needs nothing from this one but `input`. Undefined if it exited at once. */
export async function startDetached(
  program: string,
  args: string[],
  { input, ...options }: Omit<Detached, "ipc"> & { input?: string },
): Promise<ProcessId | undefined> {
  const child = await spawnDetached(program, args, options);
  child.stdin?.on("error", () => {}).end(input);
  return child.pid === undefined ? undefined : identify(child.pid);
}
