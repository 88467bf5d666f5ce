// A two-round standard story from a cold start, with instant model answers and instant checks.
// Cold means an empty state directory: no Temporal server, database or worker. Programs are already on disk.
import { cpus, totalmem } from "node:os";
import { approving, findings } from "../support/script.js";
import { createWorld } from "../support/world.js";
import { median, peakMb, timed, underEachSandbox, verdict } from "./measure.js";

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
    const {
      value: { json, stderr },
      seconds,
    } = await timed(() => world.run(story, repo, args));
    if (json?.develop_status !== "approved" || json.rounds !== 2)
      throw new Error(`the story did not go as scripted:\n${stderr}`);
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
