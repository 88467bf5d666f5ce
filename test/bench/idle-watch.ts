// Part of `npm run bench`: what 50 idle PRs use of GitHub's rate limit, on the stand-in, with the watcher's own poll.

import { Home } from "../../src/host/home.js";
import { readWatchedPr } from "../../src/pull-requests/read-watched-pr.js";
import { writeWatchRequest } from "../../src/pull-requests/watch-file.js";
import { Host } from "../../src/run/context.js";
import { FORGES, hostedRepo } from "../support/hosted.js";
import { createWorld } from "../support/world.js";

const [PRS, POLLS, POLLS_AN_HOUR, TARGET] = [50, 3, 60, 1000];

const github = await FORGES.GitHub();
const world = await createWorld({ label: "bench", env: github.env });
try {
  const repo = await hostedRepo(world, github);
  const home = Home.of(world.env);
  const host = new Host(home, { readEnvironment: async () => world.env });
  const [base, ids] = [repo.head("main"), []];
  for (let count = 0; count < PRS; count++) {
    const { number, url, sha: head } = await repo.pr(`idle-${count}`, { "a.txt": `${count}` });
    await repo.say(number, "maintainer", "LGTM");
    const gate = { head, base, status: "green", behind: false, mayPush: true };
    await writeWatchRequest(home, `${number}`, { repo: repo.checkout, number, url, layers: [], story: null, gate });
    ids.push(`${number}`);
  }
  const counts = [];
  for (let poll = 0; poll < POLLS; poll++) {
    const before = github.limit.counted;
    for (const taskId of ids) {
      const reading = await readWatchedPr(host, { taskId });
      if (reading.seen?.openClaims !== 0) throw new Error(`PR ${taskId} is not idle: ${JSON.stringify(reading)}`);
    }
    counts.push(github.limit.counted - before);
  }
  const firstHour = counts[0] + Math.max(...counts.slice(1)) * (POLLS_AN_HOUR - 1);
  console.log(
    `${PRS} idle PRs: ${counts.join(", ")} counted requests in ${POLLS} polls, so ${firstHour} in the first hour (target: under ${TARGET})`,
  );
  if (firstHour >= TARGET) process.exitCode = 1;
} finally {
  await Promise.all([world.close(), github.close()]);
}
