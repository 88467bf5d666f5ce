// An epic of 100 stories in ten layers. Each story depends on one in the layer before, and every fifth on two.
import { setTimeout as sleep } from "node:timers/promises";
import { building, coded, writeEpic } from "../support/epic.js";
import { ONE_REVIEWER, temporal } from "../support/operator.js";
import { provision } from "../support/programs.js";
import { createWorld } from "../support/world.js";
import { peakMb, timed, verdict } from "./measure.js";

const [LAYERS, WIDTH, TURN_SECONDS] = [10, 10, 10];
const MAX_EVENTS = 1000;

const graph = {};
for (let layer = 0; layer < LAYERS; layer++)
  for (let column = 0; column < WIDTH; column++) {
    const parents = layer === 0 ? [] : [column, ...(column % 5 === 0 ? [column + 1] : [])];
    graph[`s${layer}x${column}`] = parents.map((parent) => `s${layer - 1}x${parent}`);
  }

for (const program of ["temporal", "bwrap"]) await provision(program);
const world = await createWorld({ label: "bench" });
try {
  world.script((turn) => sleep(TURN_SECONDS * 1000).then(() => building()(turn)));
  const flags = [...ONE_REVIEWER, "--test-command", "true"];
  const { value, seconds } = await timed(() => world.run(writeEpic(world, graph).folder, world.repo(), flags));
  const { exitCode, json, stderr } = value;
  if (exitCode !== 0) console.error(stderr.slice(-3000));
  const isWhole = exitCode === 0 && coded(world).length === LAYERS * WIDTH;
  const criticalPath = LAYERS * 2 * TURN_SECONDS;
  console.log(
    `${json.stories.length} stories in ${seconds.toFixed(0)} s: ${verdict(isWhole, "all delivered, one coder turn each")}`,
  );
  console.log(`critical path ${criticalPath} s, so ${(seconds / criticalPath).toFixed(2)} ×`);
  const query = ["--query", "WorkflowType = 'epic'", "--output", "json"];
  const lengths = JSON.parse(await temporal(world, "workflow", "list", ...query)).map(({ historyLength }) =>
    Number(historyLength ?? 0),
  );
  const longest = Math.max(...lengths);
  console.log(
    `${lengths.length} histories, the longest with ${longest} events: ${verdict(longest > 0 && longest < MAX_EVENTS, `${MAX_EVENTS} events`)}`,
  );
  console.log(`worker peak ${peakMb(world.service().worker.pid).toFixed(0)} MB`);
} finally {
  await world.close();
}
