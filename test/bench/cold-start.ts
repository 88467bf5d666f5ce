// `npm run bench`: a two-round standard story from a cold start, with instant model answers and instant checks.
// Cold means an empty state directory: no Temporal server, database or worker. Programs are already on disk.
import { readFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import startDocker from "../support/docker.js";
import { provision } from "../support/programs.js";
import { approving, findings } from "../support/script.js";
import { createWorld } from "../support/world.js";

const RUNS = 5;
const TARGET = { seconds: 15, workerMb: 400 };
const CHECKS = "develop_check_commands: { lint: 'true', typecheck: 'true', test: 'true' }\n";

async function measure(args, env) {
  const world = await createWorld({ label: "bench", env });
  try {
    world.script((turn) =>
      turn.role === "correctness" && turn.round === 1
        ? findings({})
        : approving({ coder: `echo ${turn.round} >> greeting.txt` })(turn),
    );
    const [story, repo] = [world.story(), world.repo({ ".story-develop.yml": CHECKS })];
    const began = performance.now();
    const { json, stderr } = await world.run(story, repo, args);
    const seconds = (performance.now() - began) / 1000;
    if (json?.develop_status !== "approved" || json.rounds !== 2)
      throw new Error(`the story did not go as scripted:\n${stderr}`);
    const peakKb = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${world.service().worker.pid}/status`, "utf8"))[1];
    return { seconds, workerMb: (peakKb * 1024) / 1e6 };
  } finally {
    await world.close();
  }
}

async function report(sandbox, args, env = {}) {
  const samples = [];
  for (let run = 0; run < RUNS; run++) samples.push(await measure(args, env));
  const times = samples.map(({ seconds }) => seconds).sort((a, b) => a - b);
  const [median, peak] = [times[RUNS >> 1], Math.max(...samples.map(({ workerMb }) => workerMb))];
  const met = median < TARGET.seconds && peak < TARGET.workerMb;
  console.log(
    `${sandbox.padEnd(7)} median ${median.toFixed(1)} s (${times[0].toFixed(1)} to ${times.at(-1).toFixed(1)}), worker peak ${peak.toFixed(0)} MB: ${met ? "within" : "MISSES"} the targets`,
  );
  if (!met) process.exitCode = 1;
}

if (process.platform !== "linux")
  throw new Error("The benchmark reads the worker's peak memory from /proc, and needs Linux.");
console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`,
);
console.log(`${RUNS} runs each. Targets: under ${TARGET.seconds} s, and the worker under ${TARGET.workerMb} MB.`);
await provision("temporal");
if (await provision("bwrap")) await report("bwrap", ["--sandbox", "bwrap"]);
else console.log("bwrap   skipped: bubblewrap is not available");
if (await provision("dockerd")) {
  const env = {};
  const stopDocker = await startDocker({ provide: (_, host) => Object.assign(env, { DOCKER_HOST: host }) });
  await report("docker", ["--image", "story-test"], env).finally(stopDocker);
} else {
  console.log("docker  skipped: the benchmark starts its own dockerd, which needs root");
}
