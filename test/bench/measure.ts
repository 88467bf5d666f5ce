// What the benchmarks share.
import { readFileSync } from "node:fs";
import startDocker from "../support/docker.js";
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
