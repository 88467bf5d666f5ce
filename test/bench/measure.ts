// What the benchmarks share.
import { readFileSync } from "node:fs";
import startDocker from "../support/docker.js";
import { descendantsOf, readProcessFile, withDescendants } from "../support/processes.js";
import { provision } from "../support/programs.js";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function timed(work) {
  const began = performance.now();
  const value = await work();
  return { value, seconds: (performance.now() - began) / 1000 };
}

export function peakMb(pid) {
  return (/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] * 1024) / 1e6;
}

/** The memory of these processes now. A page that several share is divided among them. */
export function sumMemoryMb(pids) {
  const kb = pids.map((pid) => Number(/^Pss:\s+(\d+)/m.exec(readProcessFile(pid, "smaps_rollup"))?.[1] ?? 0));
  return (kb.reduce((sum, each) => sum + each, 0) * 1024) / 1e6;
}

/** The processor time of a process so far, with that of the children which it has waited for. */
export function readCpuSeconds(pid) {
  const fields = readProcessFile(pid, "stat").split(") ").at(-1).split(" ");
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / 100;
}

/** The embedded service's processes, by what they are. Sandboxes, and what runs in them, are left out. */
export function listServiceProcesses(world) {
  const { watchdog, server, worker } = world.service();
  const children = (bundle) =>
    descendantsOf(worker.pid).filter((pid) => readProcessFile(pid, "cmdline").includes(`dist/bundled/${bundle}/`));
  return {
    worker: [worker.pid, ...children("git")],
    supervisors: children("supervisor"),
    Temporal: withDescendants([server.pid]),
    watchdog: [watchdog.pid],
  };
}

/** The words for a figure against its target. A miss fails the benchmark. */
export function verdict(met, target) {
  if (!met) process.exitCode = 1;
  return `${met ? "within" : "MISSES"} ${target}`;
}

/** Measures under each sandbox that this machine has, or under those that the command line names. */
export async function underEachSandbox(measure) {
  const named = process.argv.filter((word) => word === "bwrap" || word === "docker");
  const wants = (name) => named.length === 0 || named.includes(name);
  await provision("temporal");
  if (wants("bwrap") && (await provision("bwrap"))) await measure("bwrap", ["--sandbox", "bwrap"], {});
  else console.log("bwrap   skipped");
  if (!wants("docker") || !(await provision("dockerd"))) return console.log("docker  skipped");
  const env = {};
  const stopDocker = await startDocker({ provide: (_, host) => Object.assign(env, { DOCKER_HOST: host }) });
  await measure("docker", ["--image", "story-test"], env).finally(stopDocker);
}
