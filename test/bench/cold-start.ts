// A two-round standard story from a cold start, with instant model answers and instant checks.
// Cold means an empty state directory: no Temporal server, database or worker. Programs are already on disk.
import { cpus, totalmem } from "node:os";
import { createWorld } from "../support/world.js";
import { median, peakMb, underEachSandbox, verdict } from "./measure.js";
import { createRepo, describeStory, runStory } from "./story.js";

const RUNS = 3;
const TARGET = { seconds: 7, workerMb: 400 };

async function measure(args, env) {
  const world = await createWorld({ label: "bench", env });
  try {
    const story = describeStory();
    const { seconds } = await runStory(world, story, createRepo(world, story), args);
    return { seconds, workerMb: peakMb(world.service().worker.pid) };
  } finally {
    await world.close();
  }
}

async function report(sandbox, args, env = {}) {
  const samples = [];
  for (let run = 0; run < RUNS; run++) samples.push(await measure(args, env));
  const times = samples.map(({ seconds }) => seconds).sort((a, b) => a - b);
  const [middle, peak] = [median(times), Math.max(...samples.map(({ workerMb }) => workerMb))];
  const met = middle < TARGET.seconds && peak < TARGET.workerMb;
  console.log(
    `${sandbox.padEnd(7)} median ${middle.toFixed(1)} s (${times[0].toFixed(1)} to ${times.at(-1).toFixed(1)}), worker peak ${peak.toFixed(0)} MB: ${verdict(met, "the targets")}`,
  );
}

if (process.platform !== "linux")
  throw new Error("The benchmark reads the worker's peak memory from /proc, and needs Linux.");
console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`,
);
console.log(`${RUNS} runs each. Targets: under ${TARGET.seconds} s, and the worker under ${TARGET.workerMb} MB.`);
await underEachSandbox(report);
