// 100 stories at once on one host, each with a coder, a check and a reviewer, while the operator steers another.
import { setTimeout as sleep } from "node:timers/promises";
import { Semaphore } from "async-mutex";
import { StoryClient } from "../../src/client/index.js";
import { eventually } from "../support/http.js";
import { historyOf, stepsIn } from "../support/operator.js";
import { approving, findings } from "../support/script.js";
import { createWorld } from "../support/world.js";
import { runFloor } from "./floor.js";
import { listServiceProcesses, median, sumMemoryMb, timed, verdict } from "./measure.js";
import { createRepo, describeStory, scriptStory } from "./story.js";

const STORIES = 100;
const TARGET = { seconds: 100, mb: 500 };
/** As many as the worker lets take turns. */
const FLOORS_AT_ONCE = 16;
const world = await createWorld({ label: "bench" });
const client = new StoryClient({ env: world.env });
try {
  const repo = world.repo();
  const settings = { reviewers: ["security"], testCommand: "true", maxRounds: 1 };
  world.script((turn) => (turn.role === "coder" ? approving()(turn) : findings({})));
  const waiting = await (await client.run({ story: { file: world.story() }, repo, settings })).stopped();

  world.script(approving());
  const answers = [];
  const peaks = {};
  const { seconds } = await timed(async () => {
    await Promise.all(
      Array.from({ length: STORIES }, () => client.run({ story: { file: world.story() }, repo, settings })),
    );
    while ((await client.list()).filter(({ develop_status }) => develop_status).length <= STORIES) {
      const text = `Guidance ${answers.length}`;
      const applied = () => eventually(() => stepsIn(waiting.dir).some((step) => step.text === text));
      answers.push((await timed(() => client.steer(waiting.record.plan.runId, text).then(applied))).seconds);
      for (const [name, pids] of Object.entries(listServiceProcesses(world)))
        peaks[name] = Math.max(peaks[name] ?? 0, sumMemoryMb(pids));
      await sleep(2000);
    }
  });

  const runs = (await client.list()).filter(({ phase }) => phase === "delivered");
  const branches = world.git(repo, "branch", "--format=%(refname:short)").split("\n");
  const isWhole =
    runs.length === STORIES && branches.length === STORIES + 2 && world.model.turns.length === 2 * STORIES;
  let retried = 0;
  for (const { workflow_id } of runs)
    retried += (await historyOf(world, workflow_id)).events.filter(
      (event) => event.activityTaskStartedEventAttributes?.attempt > 1,
    ).length;
  console.log(
    `${runs.length} of ${STORIES} stories in ${seconds.toFixed(0)} s: ${verdict(isWhole && seconds < TARGET.seconds, `${TARGET.seconds} s, each with one branch and two turns`)}`,
  );
  const parts = Object.entries(peaks).map(([name, mb]) => `${name} ${mb.toFixed(0)}`);
  const ownMb = peaks.worker + peaks.supervisors + peaks.watchdog;
  console.log(`peaks in MB: ${parts.join(", ")}: ${verdict(ownMb < TARGET.mb, `${TARGET.mb} MB without Temporal`)}`);
  console.log(
    `a steer is applied in ${median(answers).toFixed(1)} s, at most ${Math.max(...answers).toFixed(1)} s; ${retried} activities were retried`,
  );

  const shape = { reviewers: ["security"], checks: { round: ["test"], candidate: [] }, formats: false, rounds: 1 };
  const story = describeStory(shape);
  const floorRepo = createRepo(world, story);
  scriptStory(world, story);
  const slots = new Semaphore(FLOORS_AT_ONCE);
  const floor = await timed(() =>
    Promise.all(Array.from({ length: STORIES }, () => slots.runExclusive(() => runFloor(world, story, floorRepo)))),
  );
  console.log(`the floor: ${floor.seconds.toFixed(0)} s`);
} finally {
  await client.close();
  await world.close();
}
