import { readdir, readFile, readlink, statfs } from "node:fs/promises";
import { release } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { exists } from "../../host/files.js";
import { describeTooManyProcesses, getKernelProcessLimit, type Limits } from "../sandbox.js";

// bubblewrap has no cgroup, so a sandbox's memory and processes are measured from outside.

const PRLIMIT = "/usr/bin/prlimit";
const EVERY_MS = 1000;
const IN_MEMORY = ["tmp", "var/tmp", "dev"];

/**
 * Returns a command prefix that makes forks fail at the limit, for any user but root. It is not used before Linux 5.14,
 * where the host's processes would count too.
 */
export async function buildProcessLimitPrefix(limits: Limits): Promise<string[]> {
  const [major = 0, minor = 0] = release().split(".").map(Number);
  if (major * 100 + minor < 514 || !(await exists(PRLIMIT))) return [];
  const hard = Number(/^Max processes +\S+ +(\d+)/m.exec(await readFile("/proc/self/limits", "utf8"))?.[1] ?? Infinity);
  return [PRLIMIT, `--nproc=${Math.min(getKernelProcessLimit(limits), hard)}`, "--"];
}

/** Resolves with a description once the sandbox with this init process exceeds a limit. */
export async function watchUsage(pid: number, limits: Limits, exited: Promise<unknown>): Promise<string> {
  let running = true;
  void exited.then(() => {
    running = false;
  });
  while (running) {
    await sleep(EVERY_MS, undefined, { ref: false });
    const excess = await findExcess(`/proc/${pid}/root`, limits).catch(() => undefined);
    if (excess && running) return excess;
  }
  return new Promise(() => {});
}

async function findExcess(root: string, limits: Limits): Promise<string | undefined> {
  const { memoryMb, processes } = limits;
  // Until the sandbox has switched to its own root, this path shows the host's.
  if (!(await exists(`${root}/story/system`)) || (await readlink(`${root}/proc/self`).catch(() => "")))
    return undefined;
  const pids = (await readdir(`${root}/proc`)).filter((name) => /^\d+$/.test(name));
  const read = (pid: string, file: string) => readFile(`${root}/proc/${pid}/${file}`, "utf8").catch(() => "");
  const tooMany = describeTooManyProcesses(limits);
  if (pids.length > processes) return tooMany;
  const statuses: string[] = [];
  for (const pid of pids) statuses.push(await read(pid, "status"));
  if (sumField(statuses.join(""), /^Threads:\s+(\d+)/gm) > processes) return tooMany;

  const disks = await Promise.all(IN_MEMORY.map((folder) => statfs(`${root}/${folder}`)));
  const roomKb =
    memoryMb * 1024 - disks.reduce((sum, { blocks, bfree, bsize }) => sum + ((blocks - bfree) * bsize) / 1024, 0);
  const resident = statuses.map((status) => sumField(status, /^Rss(?:Anon|Shmem):\s+(\d+)/gm));
  if (resident.reduce((sum, kb) => sum + kb, 0) <= roomKb) return undefined;
  // RSS counts a shared page once for each process. PSS divides it among them, but is slower to read.
  let usedKb = 0;
  for (const [index, pid] of pids.entries())
    usedKb += sumField(await read(pid, "smaps_rollup"), /^Pss_(?:Anon|Shmem):\s+(\d+)/gm) || (resident[index] ?? 0);
  return usedKb > roomKb ? `it used more than ${memoryMb} MB of memory (develop_memory_limit_mb)` : undefined;
}

function sumField(text: string, field: RegExp): number {
  return [...text.matchAll(field)].reduce((sum, [, number]) => sum + Number(number), 0);
}
