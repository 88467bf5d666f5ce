// What earlier versions stored still opens. `npm run record-histories` makes the fixtures.

import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "@temporalio/worker";
import { describe, expect, test } from "vitest";
import { StoryClient } from "../../src/client/index.js";
import { checkpointSchema } from "../../src/fleet/rules/checkpoint.js";
import { Home } from "../../src/host/home.js";
import { LessonStore } from "../../src/memory/store.js";
import { stackEntrySchema } from "../../src/pull-requests/stacks/rules/entry.js";
import { listWatches } from "../../src/pull-requests/watch-file.js";
import { buildResult } from "../../src/run/rules/result.js";
import { buildState, runSummarySchema } from "../../src/run/rules/state.js";
import { listSyncStates, readMemory } from "../../src/run/store/tracker-sync-file.js";
import { StoryScheduleDir } from "../../src/schedules/schedule-dir.js";
import * as workflows from "../../src/workflows/index.js";
import "../support/in-process/runtime.js";
import { ROOT } from "../support/programs.js";
import { checksum, RECORDED, RELEASED } from "../support/released.js";
import { createWorld, readJson, scratchFolder, writeFiles } from "../support/world.js";

const replayer = { workflowBundle: { codePath: join(ROOT, "dist/workflows.bundle.js") } };
/** The workflows and the kinds of run that a version did not have yet. */
const ADDED_AFTER = { "0.1.0": { workflows: ["epic", "recurringStory"], kinds: ["split", "librarian"] } };

test.each(Object.keys(RELEASED))("the fixtures of %s are as they were released", (version) => {
  expect(checksum(join(RECORDED, version))).toBe(RELEASED[version].checksum);
});

describe.each(readdirSync(RECORDED))("what version %s stored", (version) => {
  const folder = join(RECORDED, version);
  const histories = readdirSync(join(folder, "histories")).map((name) => ({
    workflowId: name,
    history: readJson(folder, "histories", name),
  }));
  const startOf = ({ history }) => history.events[0].workflowExecutionStartedEventAttributes;

  test("has histories of every workflow, and each replays", async () => {
    const outcomes = {};
    for await (const { workflowId, error } of Worker.runReplayHistories(replayer, histories))
      outcomes[workflowId] = error?.message;
    expect(outcomes).toStrictEqual(Object.fromEntries(histories.map(({ workflowId }) => [workflowId, undefined])));
    const recorded = new Set(histories.map((each) => startOf(each).workflowType.name));
    expect([...recorded, ...(ADDED_AFTER[version]?.workflows ?? [])].sort()).toEqual(Object.keys(workflows).sort());
  });

  test("would not replay if the workflow's steps were in another order", async () => {
    const { history } = histories.find(({ workflowId }) => workflowId === "approved.json");
    const changed = JSON.parse(JSON.stringify(history).replace('"name":"coderTurn"', '"name":"runCheck"'));
    await expect(Worker.runReplayHistory(replayer, changed)).rejects.toThrow(/Nondeterminism/i);
  });

  test("has an eval's report directory, which is scored as it was", async () => {
    const client = new StoryClient({ env: { STORY_DEVELOP_HOME: folder } });
    const { report, drift } = await client.evals.rescore(join(folder, "eval"), {
      allowChangedCases: true,
      dryRun: true,
    });
    expect([drift, report.pooled]).toMatchObject([[], readJson(folder, "eval/report.json").pooled]);
  });

  test("has a story in a daemon's hands, which is read as it was written", async () => {
    const home = new Home(folder);
    const [name] = readdirSync(home.syncStates);
    expect([await listSyncStates(home), await readMemory(home)]).toMatchObject([
      [readJson(home.syncStates, name)],
      readJson(folder, "daemon.json"),
    ]);
  });

  test("has a checkpoint, which is read as it was written", () => {
    const checkpoint = readJson(folder, "checkpoint.json");
    const { format, job, mode, trial, lab, brief, ...plan } = checkpoint.plan;
    expect(checkpointSchema.parse(checkpoint)).toMatchObject({ ...checkpoint, plan });
  });

  test("has a watcher, which is read as it was written", async () => {
    const [[id, watch]] = await listWatches(new Home(folder));
    // `rules` was a cache of the base's settings.
    const { rules, ...stored } = readJson(folder, `watches/${id}.json`);
    expect(watch).toMatchObject(stored);
  });

  const listed = readJson(folder, "list.json").map(({ run_dir, host, ...run }) => run);
  const client = new StoryClient({ env: { STORY_DEVELOP_HOME: folder } });

  test("has runs of every kind, which are listed as they were", async () => {
    expect(await client.list()).toMatchObject(listed);
    const kinds = [...listed.map(({ kind }) => kind), ...(ADDED_AFTER[version]?.kinds ?? [])];
    expect(new Set(kinds)).toEqual(new Set(runSummarySchema.shape.kind.unwrap().options));
  });

  describe.skipIf(version === "0.1.0")("besides its runs", () => {
    const home = new Home(folder);

    test("has spending and PRs' outcomes, which add up as they did", async () => {
      // The days depend on the time zone, and the last 24 hours on the clock.
      const { by_day, last_24_hours_usd, ...spend } = readJson(folder, "spend.json");
      expect([await client.spend(), await client.stats()]).toMatchObject([spend, readJson(folder, "stats.json")]);
    });

    test("has an epic, with its stories delivered on one another's branches", async ({ onTestFinished }) => {
      // An epic names its stories' directories by their absolute paths.
      const copy = scratchFolder("recorded");
      onTestFinished(() => rmSync(copy, { recursive: true }));
      cpSync(folder, copy, { recursive: true });
      const path = `epics/${readdirSync(home.epics)[0]}/epic.json`;
      writeFiles(copy, { [path]: readFileSync(join(folder, path), "utf8").replaceAll("/example/state", copy) });
      const [{ stories }] = await new StoryClient({ env: { STORY_DEVELOP_HOME: copy } }).epics.list();
      expect(stories).toMatchObject([{ state: "delivered" }, { state: "delivered", base: stories[0].branch }]);
      const entries = readdirSync(home.stacks).map((name) => readJson(home.stacks, name));
      expect(entries.map((entry) => stackEntrySchema.parse(entry))).toMatchObject(entries);
    });

    test("has a lesson and a recurring story, which are read as they were written", async () => {
      const [[store], [schedule]] = [await LessonStore.all(home), await StoryScheduleDir.all(home)];
      expect([await store.read(), await schedule.read()]).toMatchObject([
        readJson(home.memory, store.id, "lessons.json").lessons,
        readJson(schedule.path, "schedule.json"),
      ]);
    });
  });

  test.each(listed)("has a $phase $kind run, $run_id, that folds to the state and result it holds", async (run) => {
    const { record, dir } = await client.inspect(run.run_id);
    const [state, result] = ["state.json", "result.json"].map((name) => readJson(dir, name));
    const paths = {
      worktree: state.worktree,
      conversation: result.artifacts.conversation_log,
      prText: result.artifacts.pr_text,
    };
    const stop = record.steps.findLast(({ kind }) => kind === "stop");
    expect(state.format_version).toBe(1);
    expect(buildState(record, state.worktree)).toMatchObject(state);
    expect(buildResult(record, stop, paths)).toEqual(result);
  });

  test("has a run that waits for a decision, and can be resumed", async () => {
    const { run_id } = listed.find(({ phase }) => phase === "waiting");
    expect(await client.previewResume(run_id)).toMatchObject({ rounds: 1, max_rounds: 3 });
  });

  test("has a host's and a project's config, which give the settings that they gave", async () => {
    const world = await createWorld();
    const stored = (name) => readFileSync(join(folder, "config", name), "utf8");
    const values = ({ settings }) =>
      Object.fromEntries(Object.entries(settings).map(([key, { value }]) => [key, value]));
    writeFiles(world.home, { ".config/story-develop/config.toml": stored("config.toml") });
    const repo = world.repo({ ".story-develop.yml": stored(".story-develop.yml") });
    const { json } = await world.json(["config", "--repo", repo]);
    await world.close();
    const newDefaults = { develop_max_cost_usd: 100, develop_commit_message: "{subject}" };
    expect(values(json)).toMatchObject({ ...values(readJson(folder, "config/resolved.json")), ...newDefaults });
  });
});
