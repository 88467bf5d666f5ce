// What the service uses while it watches 100 idle PRs on the stand-in for GitHub, at the default interval of a minute.
import { setTimeout as sleep } from "node:timers/promises";
import { StoryClient } from "../../src/client/index.js";
import { FORGES, hostedRepo } from "../support/hosted.js";
import { eventually } from "../support/http.js";
import { createWorld } from "../support/world.js";
import { listServiceProcesses, readCpuSeconds, verdict } from "./measure.js";

const PRS = Number(process.argv[2] ?? 100);
const MINUTES = 2;
const RATE_LIMIT = 5000;

const github = await FORGES.GitHub();
const world = await createWorld({ label: "bench", env: github.env, watcher: "merge_gate_enabled = false" });
const client = new StoryClient({ env: world.env });
try {
  const repo = await hostedRepo(world, github);
  for (let count = 0; count < PRS; count++) {
    const { number } = await repo.pr(`idle-${count}`, { "a.txt": `${count}` });
    await repo.say(number, "maintainer", "LGTM");
    await client.pr.watch({ target: String(number), repo: repo.checkout });
  }
  await eventually(async () => (await client.pr.watches()).every(({ state }) => state !== "reconciling"), "idleness");
  await sleep(10_000);

  const readCpu = () =>
    Object.entries(listServiceProcesses(world)).map(([name, pids]) => [
      name,
      pids.reduce((sum, pid) => sum + readCpuSeconds(pid), 0),
    ]);
  const [before, countedBefore] = [Object.fromEntries(readCpu()), github.limit.counted];
  await sleep(MINUTES * 60_000);
  const percents = readCpu().map(([name, seconds]) => [name, ((seconds - before[name]) / (MINUTES * 60)) * 100]);
  const total = percents.reduce((sum, [, percent]) => sum + percent, 0);
  const parts = percents.map(([name, percent]) => `${name} ${percent.toFixed(1)}`).join(", ");
  console.log(`${PRS} idle PRs: ${total.toFixed(1)}% of a core (${parts}): ${verdict(total < 1, "1%")}`);
  const anHour = ((github.limit.counted - countedBefore) * 60) / MINUTES;
  console.log(
    `${countedBefore} counted requests to start watching, then ${anHour} an hour: ${verdict(countedBefore + anHour < RATE_LIMIT, "the rate limit")}`,
  );
} finally {
  await client.close();
  await Promise.all([world.close(), github.close()]);
}
