// A usual story, and the same with ten times the repo, the diff, the findings or the rounds, each beside its floor.
// Words on the command line choose among them.
import { historyOf } from "../support/operator.js";
import { createWorld } from "../support/world.js";
import { timeFloor } from "./floor.js";
import { peakMb, verdict } from "./measure.js";
import { createRepo, describeStory, runStory } from "./story.js";

const USUAL = { files: 5000, lines: 2000, findings: 10, rounds: 2 };
const SHAPE = {
  reviewers: ["security"],
  checks: { round: ["lint", "typecheck", "test"], candidate: [] },
  formats: false,
};
const MOST_SECONDS = { files: 15 };
/** Temporal ends a workflow at 51,200 events or 50 MB. */
const FAR_BELOW = { events: 5120, bytes: 5e6 };

async function measure(size) {
  const world = await createWorld({ label: "bench" });
  try {
    const warmUp = describeStory(SHAPE);
    await runStory(world, warmUp, createRepo(world, warmUp));
    const story = describeStory({ ...SHAPE, ...size });
    const repo = createRepo(world, story);
    const floor = await timeFloor(world, story, repo);
    const { seconds, json } = await runStory(world, story, repo);
    const history = await historyOf(world, json.workflow_id);
    const mb = peakMb(world.service().worker.pid);
    return { seconds, floor, mb, events: history.events.length, bytes: JSON.stringify(history).length };
  } finally {
    await world.close();
  }
}

const named = Object.keys(USUAL).filter((name) => process.argv.includes(name));
let usual;
for (const grown of ["nothing", ...(named.length > 0 ? named : Object.keys(USUAL))]) {
  const size = { ...USUAL, ...(grown in USUAL && { [grown]: 10 * USUAL[grown] }) };
  // A reviewer that has nothing left to object to ends the run.
  size.findings = Math.max(size.findings, size.rounds);
  const { seconds, floor, mb, events, bytes } = await measure(size);
  usual ??= seconds;
  const most = MOST_SECONDS[grown] ?? 10 * usual;
  const met = seconds <= most && events < FAR_BELOW.events && bytes < FAR_BELOW.bytes;
  console.log(
    `10 × ${grown.padEnd(8)} ${seconds.toFixed(1)} s, floor ${floor.toFixed(1)} s, worker ${mb.toFixed(0)} MB, ` +
      `history ${events} events and ${(bytes / 1e6).toFixed(2)} MB: ${verdict(met, `${most.toFixed(0)} s`)}`,
  );
}
