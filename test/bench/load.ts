// 100 stories at once on one host, each with a coder, a check and a reviewer, while the operator steers another.
import { setTimeout as sleep } from "node:timers/promises";
import { StoryClient } from "../../src/client/index.js";
import { eventually } from "../support/http.js";
import { historyOf, stepsIn } from "../support/operator.js";
import { approving, findings } from "../support/script.js";
import { createWorld } from "../support/world.js";
import { median, peakMb, timed, verdict } from "./measure.js";

const STORIES = 100;
const world = await createWorld({ label: "bench" });
const client = new StoryClient({ env: world.env });
try {
  const repo = world.repo();
  const settings = { reviewers: ["security"], testCommand: "true", maxRounds: 1 };
  world.script((turn) => (turn.role === "coder" ? approving()(turn) : findings({})));
  const waiting = await (await client.run({ story: { file: world.story() }, repo, settings })).stopped();

  world.script(approving());
  const answers = [];
  const { seconds } = await timed(async () => {
    await Promise.all(
      Array.from({ length: STORIES }, () => client.run({ story: { file: world.story() }, repo, settings })),
    );
    while ((await client.list()).filter(({ develop_status }) => develop_status).length <= STORIES) {
      const text = `Guidance ${answers.length}`;
      const applied = () => eventually(() => stepsIn(waiting.dir).some((step) => step.text === text));
      answers.push((await timed(() => client.steer(waiting.record.plan.runId, text).then(applied))).seconds);
      await sleep(5000);
    }
  });

  const runs = (await client.list()).filter(({ phase }) => phase === "delivered");
  const branches = world.git(repo, "branch", "--format=%(refname:short)").split("\n");
  const isWhole =
    runs.length === STORIES && branches.length === STORIES + 2 && world.model.turns.length === 2 * STORIES;
  const memory = peakMb(world.service().worker.pid);
  let retried = 0;
  for (const { workflow_id } of runs)
    retried += (await historyOf(world, workflow_id)).events.filter(
      (event) => event.activityTaskStartedEventAttributes?.attempt > 1,
    ).length;
  console.log(
    `${runs.length} of ${STORIES} stories in ${seconds.toFixed(0)} s: ${verdict(isWhole, "one branch and two turns each")}`,
  );
  console.log(`worker peak ${memory.toFixed(0)} MB: ${verdict(memory < 600, "600 MB")}`);
  console.log(
    `a steer is applied in ${median(answers).toFixed(1)} s, at most ${Math.max(...answers).toFixed(1)} s; ${retried} activities were retried`,
  );
} finally {
  await client.close();
  await world.close();
}
