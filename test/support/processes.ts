// The processes of a test's own world, found through /proc.
import { readdirSync, readFileSync } from "node:fs";

export function readProcessFile(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}
const allPids = () => readdirSync("/proc").filter((pid) => /^\d+$/.test(pid));

/** The host's processes whose command line holds this text. */
export const processesWith = (text) => allPids().filter((pid) => readProcessFile(pid, "cmdline").includes(text));

export function descendantsOf(root) {
  const parents = allPids().map((pid) => [Number(pid), Number(/\) \S (\d+)/.exec(readProcessFile(pid, "stat"))?.[1])]);
  const below = (parent) => parents.flatMap(([pid, ppid]) => (ppid === parent ? [pid, ...below(pid)] : []));
  return below(root);
}

export const withDescendants = (pids) => pids.flatMap((pid) => [pid, ...descendantsOf(pid)]);

export function signalAll(pids, signal) {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  }
}
