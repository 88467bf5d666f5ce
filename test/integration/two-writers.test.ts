// Files that a command writes while one of the worker's steps is waiting for a tracker or a forge.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect, vi } from "vitest";
import { Backend } from "../../src/client/backend.js";
import { buildFlagsLayer } from "../../src/client/request.js";
import { Home } from "../../src/host/home.js";
import { loadWatch, saveWatch } from "../../src/pull-requests/watch.js";
import { readWatch, writeWatchRequest } from "../../src/pull-requests/watch-file.js";
import { Host } from "../../src/run/context.js";
import { requestSchema } from "../../src/run/rules/plan.js";
import { parseTrackerText } from "../../src/run/rules/story.js";
import { TaskDir } from "../../src/run/store/task-dir.js";
import { refreshRequest } from "../../src/trackers/tracked-request.js";
import { startLithos } from "../support/lithos.js";
import { createWorld } from "../support/world.js";

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  async host({}, use) {
    const [world, lithos] = await Promise.all([createWorld(), startLithos()]);
    const home = Home.of(world.env);
    await use({ world, lithos, home, taskDir: await TaskDir.ensure(home, "task") });
    await Promise.all([world.close(), lithos.close()]);
  },
});

const flags = (maxRounds) => buildFlagsLayer({ maxRounds });
const failedTry = (passing) => ({ message: "Cannot fetch", at: "2026-01-01T00:00:00.000Z", passing, tries: 1 });

test.for([
  ["begins", null],
  ["fails for now", failedTry(true)],
  ["fails for good", failedTry(false)],
])("a story stays called off when a try at starting it %s", async ([, refusal], { host: { taskDir } }) => {
  await taskDir.blockStart("Cancelled.");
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
    story: parseTrackerText("Stale", "", id),
    storyPath: null,
    criteria: null,
    tracker: { kind: "lithos", url: lithos.url, agent: "agent", id, route: "develop", completes: false },
    layers: [flags(1)],
  });
  await taskDir.writeRequest(request);
  lithos.fault = () =>
    writeFileSync(join(taskDir.path, "request.json"), JSON.stringify({ ...request, layers: [flags(2)] }));

  const current = await refreshRequest(new Host(home, {}), taskDir, world.env);
  expect([current.story.title, current.layers.at(-1)]).toEqual(["Add a greeting", flags(2)]);
  expect(await taskDir.readRequest()).toEqual(current);
});

test("a watcher's saved state and a command's new settings do not overwrite each other", async ({ host: { home } }) => {
  const [worker, ref] = [new Host(home, {}), { taskId: "watch" }];
  const request = { repo: "/repo", number: 1, url: "https://forge/pulls/1", story: null, gate: null };
  await writeWatchRequest(home, "watch", { ...request, layers: [flags(1)] });
  const state = await loadWatch(worker, ref);
  await saveWatch(worker, ref, { ...state, spent: 1 });
  await writeWatchRequest(home, "watch", { ...request, layers: [flags(2)] });
  expect(await readWatch(home, "watch")).toMatchObject({ spent: 1, layers: [flags(2)] });
  await saveWatch(worker, ref, { ...state, spent: 2 });
  expect(await readWatch(home, "watch")).toMatchObject({ spent: 2, layers: [flags(2)] });

  const other = "https://upstream/pulls/1";
  await writeWatchRequest(home, "watch", { ...request, url: other, layers: [] });
  await saveWatch(worker, ref, { ...state, spent: 3 });
  expect(await loadWatch(worker, ref)).toMatchObject({ url: other, spent: 0 });
});

test("credentials that a closing workflow deletes while a command connects are left again", async ({ host }) => {
  const { world, home } = host;
  const backend = new Backend(home, { ...world.env, GITEA_TOKEN: "dummy" }, () => {}, false);
  let atStart;
  async function start() {
    atStart = await home.readCredentials("task");
    return false;
  }
  vi.spyOn(backend, "connect").mockImplementation(async () => {
    await home.removeCredentials("task");
    return { start };
  });
  await backend.send({ taskId: "task" }, { workflow: "story", title: "Title", passEnv: [] }, {});
  expect(atStart).toMatchObject({ GITEA_TOKEN: "dummy" });
});
