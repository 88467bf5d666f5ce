// How soon `lab` starts, and how long `next` takes over a thousand open issues on the real Gitea.
import { startLab } from "../support/lab.js";
import { provision } from "../support/programs.js";

const OPEN = 1000;
const RUNS = 7;

async function timed(what, command) {
  const times = [];
  while (times.length < RUNS) {
    const began = performance.now();
    const { exitCode, stderr } = await command();
    if (exitCode !== 0) throw new Error(stderr);
    times.push((performance.now() - began) / 1000);
  }
  times.sort((a, b) => a - b);
  console.log(`${what}: median ${times[RUNS >> 1].toFixed(2)} s, at most ${times.at(-1).toFixed(2)} s`);
}

await provision("gitea");
const lab = await startLab();
try {
  const queue = await lab.queue();
  await timed("lab --help", () => queue.cli("timmy", ["--help"]));
  await timed("next, with no issue", () => queue.cli("timmy", ["next"]));
  const body = "Words. ".repeat(300);
  const fill = async (target, labelsOf) => {
    for (let count = 0; count < OPEN; count++) await target.issue(labelsOf(count), { body });
  };
  await fill(queue, (count) => [
    count % 4 === 0 ? "agent:vincent" : "agent:timmy",
    count % 10 === 0 ? "state:claimed" : "state:ready",
    `priority:P${count % 3}`,
  ]);
  await timed(`next, of ${OPEN} mixed`, () => queue.cli("timmy", ["next"]));
  // Gitea cannot filter a label out, so every page has to be read.
  const gated = await lab.queue();
  await fill(gated, () => ["agent:timmy", "state:ready", "priority:P1", "human-gate"]);
  await timed(`next, of ${OPEN} that are all gated`, () => gated.cli("timmy", ["next"]));
} finally {
  await lab.close();
}
