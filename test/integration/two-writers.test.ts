// Files that a command writes while one of the worker's steps is waiting for a tracker or a forge.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect } from "vitest";
import { flagsLayer } from "../../src/client/request.js";
import { Home } from "../../src/host/home.js";
import { newWatch } from "../../src/pull-requests/rules/watch.js";
import { pollPr } from "../../src/pull-requests/watch.js";
import { changeWatch, readWatch } from "../../src/pull-requests/watch-file.js";
import { Host } from "../../src/run/context.js";
import { requestSchema } from "../../src/run/rules/plan.js";
import { storyOfText } from "../../src/run/rules/story.js";
import { TaskDir } from "../../src/run/store/task-dir.js";
import { currentRequest } from "../../src/trackers/tracked-request.js";
import { FORGES, hostedRepo } from "../support/hosted.js";
import { startLithos } from "../support/lithos.js";
import { createWorld } from "../support/world.js";

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  async host({}, use) {
    const [github, lithos] = await Promise.all([FORGES.GitHub(), startLithos()]);
    const world = await createWorld({ env: github.env });
    const home = Home.of(world.env);
    await use({ world, github, lithos, home, taskDir: await TaskDir.ensure(home, "task") });
    await Promise.all([world.close(), github.close(), lithos.close()]);
  },
});

const flags = (maxRounds) => flagsLayer({ maxRounds });
const failedTry = (passing) => ({ message: "Cannot fetch", at: "2026-01-01T00:00:00.000Z", passing, tries: 1 });

test.for([
  ["begins", null],
  ["fails for now", failedTry(true)],
  ["fails for good", failedTry(false)],
])("a story stays called off when a try at starting it %s", async ([, refusal], { host: { taskDir } }) => {
  await taskDir.callOff("Cancelled.");
  await taskDir.writeRefusal(refusal);
  expect(await taskDir.readRefusal()).toMatchObject({ message: "Cancelled.", passing: false });
  await taskDir.allowStart();
  expect(await taskDir.readRefusal()).toBeUndefined();
});

test("a request keeps the flags that it is given while its story is fetched", async ({ host }) => {
  const { world, lithos, home, taskDir } = host;
  const id = lithos.addStory();
  const request = requestSchema.parse({
    taskId: id,
    repo: world.root,
    story: storyOfText("Stale", "", id),
    storyPath: null,
    criteria: null,
    tracker: { kind: "lithos", url: lithos.url, agent: "agent", id, route: "develop", completes: false },
    layers: [flags(1)],
  });
  await taskDir.writeRequest(request);
  lithos.fault = () =>
    writeFileSync(join(taskDir.path, "request.json"), JSON.stringify({ ...request, layers: [flags(2)] }));

  const current = await currentRequest(new Host(home, {}), taskDir, world.env);
  expect([current.story.title, current.layers.at(-1)]).toEqual(["Add a greeting", flags(2)]);
  expect(await taskDir.readRequest()).toEqual(current);
});

test("a watch takes up the settings that it is given during a look at its PR", async ({ host }) => {
  const { world, github, home } = host;
  const repo = await hostedRepo(world, github);
  const { number, url, sha } = await repo.pr("feature", { "a.txt": "a" });
  const gate = { head: sha, base: repo.head("main"), status: "green", behind: false, mayPush: true };
  const watch = { ...newWatch({ repo: repo.checkout, number, url, layers: [flags(1)], story: null }), gate };
  await changeWatch(home, "watch", () => watch);
  const readEnvironment = async () => {
    await changeWatch(home, "watch", (stored) => ({ ...stored, layers: [flags(2)] }));
    return world.env;
  };

  await pollPr(new Host(home, { readEnvironment: readEnvironment }), { taskId: "watch" }, false);
  expect(await readWatch(home, "watch")).toMatchObject({
    head: sha,
    layers: [flags(2)],
    rules: { settings: { maxRounds: 2 } },
  });
});
