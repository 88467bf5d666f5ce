import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { configure } from "../../support/daemon.js";
import { FORGES } from "../../support/hosted.js";
import { eventually } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { hold, namesIn, ONE_REVIEWER, temporal } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { approving, coderDone, handoff } from "../../support/script.js";
import { readJson, STORY } from "../../support/world.js";

const NEW_YEAR = ["--cron", "0 3 1 1 *"];

describe.skipIf(lacks("bwrap", "temporal"))("a recurring story", () => {
  let world;
  let github;
  let told;
  beforeAll(async () => {
    github = await FORGES.GitHub();
    world = await createWorld({ env: github.env });
    told = configure(world, "");
  });
  afterAll(() => Promise.all([world?.close(), github?.close()]));

  const add = (name, story, repo, ...more) =>
    world.json(["schedule", "add", story, "--name", name, "--repo", repo, ...ONE_REVIEWER, ...more]);
  const find = async (name) => (await world.json(["schedule", "list"])).json.find((each) => each.name === name);

  /** Fires it now, and gives it once that firing has been skipped or its run has stopped. */
  async function fire(name) {
    const before = await find(name);
    const running = async () =>
      JSON.parse(await temporal(world, "schedule", "describe", "--schedule-id", before.schedule_id, "--output", "json"))
        .info.runningWorkflows;
    await eventually(async () => !(await running())?.length, "the last firing to end");
    await temporal(world, "schedule", "trigger", "--schedule-id", before.schedule_id);
    return eventually(async () => {
      const now = await find(name);
      const hasStopped = now.last_run?.develop_status && now.last_run.task_id !== before.last_run?.task_id;
      return now.last_fired_at !== before.last_fired_at && (now.skipped || hasStopped) && now;
    }, "the firing");
  }

  test("opens a PR, starts nothing while that is open, and opens none when there is nothing to change", async () => {
    const [story, repo] = [world.story(), world.repo()];
    const hosted = await github.host(world, repo);
    expect((await add("greet", story, repo, ...NEW_YEAR)).json).toMatchObject({ cron: "0 3 1 1 *", last_run: null });
    world.script(approving());
    const first = await fire("greet");
    expect(first.last_run).toMatchObject({ develop_status: "approved", pr_url: expect.stringContaining("/pull/1") });

    expect((await add("greet", story, repo, "--cron", "never")).exitCode).toBe(20);
    expect((await add("greet", world.story(), repo, ...NEW_YEAR)).stderr).toMatch(/Choose another --name/);
    expect(await find("greet")).toEqual(first);
    expect((await add("greet", story, repo, "--cron", "0 4 1 1 *")).json.next).not.toBe(first.next);
    world.script(() => coderDone("It is there already."));
    expect(await fire("greet")).toMatchObject({
      skipped: `${first.last_run.pr_url} is still open.`,
      last_run: first.last_run,
    });
    expect(world.model.turns).toEqual([]);

    await hosted.merge(1);
    writeFileSync(story, `${STORY}- It is polite\n`);
    const { last_run: idle } = await fire("greet");
    expect(idle).toMatchObject({ develop_status: "unchanged", pr_url: null });
    expect(world.model.turns).toMatchObject([
      { prompt: expect.stringMatching(/It is polite[\s\S]*may be nothing to do/) },
    ]);
    expect(readJson(world.env.STORY_DEVELOP_HOME, "runs", idle.task_id, "result.json").status).toBe("succeeded");
    expect([(await hosted.pulls()).length, told()]).toEqual([1, []]);

    await world.json(["schedule", "remove", "greet"]);
    expect(await find("greet")).toBeUndefined();
    await expect(temporal(world, "schedule", "describe", "--schedule-id", first.schedule_id)).rejects.toThrow();
  });

  test("asks you if its coder could not find out, or if its story is gone", async () => {
    const story = world.story();
    await add("unsure", story, world.repo(), ...NEW_YEAR);
    world.script(() => handoff("## Status: FINDINGS\n## Summary\nThe registry does not answer.\n"));
    const { last_run } = await fire("unsure");
    expect(last_run.develop_status).toBe("failed");
    await world.cli(["abandon", last_run.run_id]);
    rmSync(story);
    expect((await fire("unsure")).skipped).toMatch(/^It could not start.*story-\d+.md/);
    await eventually(() => told().length === 2, "both notices");
    expect(told().map(({ run_id }) => run_id)).toEqual([last_run.run_id, null]);
  });

  test("tells you if its story fails before it has a run", async () => {
    const repo = world.repo();
    await add("damaged", world.story(), repo, ...NEW_YEAR);
    const blob = world.git(repo, "rev-parse", "HEAD:README.md");
    rmSync(join(repo, ".git/objects", blob.slice(0, 2), blob.slice(2)));
    expect((await fire("damaged")).skipped).toMatch(/^It could not start/);
    await eventually(() => told().some(({ story_id }) => story_id === "damaged"), "the notice");
  });

  test("that is added again starts nothing while its last run is being prepared", async () => {
    const [story, repo] = [world.story(), world.repo({ ".story-develop.yml": "develop_setup_command: sleep 600\n" })];
    await add("twice", story, repo, ...NEW_YEAR, "--now");
    const runs = join(world.env.STORY_DEVELOP_HOME, "runs");
    const listTasks = () => namesIn(runs).filter((name) => name.startsWith("twice-"));
    await eventually(
      () => namesIn(join(runs, listTasks()[0])).some((name) => /^[0-9a-f]{8}$/.test(name)),
      "the set-up",
    );
    await add("twice", story, repo, ...NEW_YEAR, "--now");
    expect(await eventually(async () => (await find("twice")).skipped)).toBe("The last run is still being prepared.");
    expect(listTasks()).toHaveLength(1);
    await world.cli(["cancel", listTasks()[0]]);
  });

  test("goes on after a run that you have cancelled", async () => {
    const held = hold(world, approving());
    await add("cancelled", world.story(), world.repo(), ...NEW_YEAR, "--now");
    await held.reached();
    await world.cli(["cancel", (await find("cancelled")).last_run.run_id]);
    held.release();
    expect((await fire("cancelled")).last_run.develop_status).toBe("approved");
  });

  test.each([
    [["--cron", "every day"], /Temporal refuses that schedule/],
    [[], /either --every or --cron/],
    [[...NEW_YEAR, "--max-rounds", "none"], /max-rounds/],
  ])("with %j is refused, and leaves nothing", async (flags, message) => {
    const { exitCode, json } = await add("bad", world.story(), world.repo(), ...flags);
    expect([exitCode, json.error.message, await find("bad")]).toEqual([20, expect.stringMatching(message), undefined]);
  });

  test("fires by itself, outlives Temporal's database, and without a forge waits for its branch", async () => {
    world.useFullStack();
    const repo = world.repo();
    world.script(approving());
    await add("local", world.story(), repo, "--every", "2s");
    const waiting = await eventually(
      async () => /neither merged nor deleted/.test((await find("local")).skipped) && find("local"),
    );
    expect(world.model.turns.filter(({ role }) => role === "coder")).toHaveLength(1);

    await world.cli(["stop"]);
    for (const suffix of ["", "-wal", "-shm"])
      rmSync(join(world.env.STORY_DEVELOP_HOME, `service/temporal.db${suffix}`), { force: true });
    world.git(repo, "branch", "-D", world.git(repo, "branch", "--list", "add-*").trim());
    await eventually(async () => (await find("local")).last_run?.task_id !== waiting.last_run.task_id, "another run");
    await world.cli(["schedule", "remove", "local"]);
  });
});
