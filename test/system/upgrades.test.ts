// What earlier versions stored still opens. `npm run record-histories` makes the fixtures.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DefaultLogger, Runtime, Worker } from "@temporalio/worker";
import { describe, expect, test } from "vitest";
import { Home } from "../../src/adapters/host/home.js";
import { allMirrors, readMemory } from "../../src/adapters/run-store/mirror-file.js";
import { StoryClient } from "../../src/client/index.js";
import { checkpointSchema } from "../../src/domain/fleet/checkpoint.js";
import { resultOf } from "../../src/domain/run/result.js";
import { stateOf } from "../../src/domain/run/state.js";
import * as workflows from "../../src/workflows/index.js";
import { ROOT } from "../support/programs.js";
import { readJson } from "../support/world.js";

const RECORDED = join(ROOT, "test/fixtures/recorded");
const replayer = { workflowBundle: { codePath: join(ROOT, "dist/workflows.bundle.js") } };
Runtime.install({ logger: new DefaultLogger("ERROR") });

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
    if (version === readJson(ROOT, "package.json").version)
      expect([...new Set(histories.map((each) => startOf(each).workflowType.name))].sort()).toEqual(
        Object.keys(workflows).sort(),
      );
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
    const [name] = readdirSync(home.mirrors);
    expect([await allMirrors(home), await readMemory(home)]).toMatchObject([
      [readJson(home.mirrors, name)],
      readJson(folder, "daemon.json"),
    ]);
  });

  test("has a checkpoint, which is read as it was written", () => {
    const checkpoint = readJson(folder, "checkpoint.json");
    expect(checkpointSchema.parse(checkpoint)).toMatchObject(checkpoint);
  });

  test("has a run directory that is listed, and folds to the state.json and result.json that it holds", async () => {
    const client = new StoryClient({ env: { STORY_DEVELOP_HOME: folder } });
    const [listed] = await client.list();
    expect(listed).toMatchObject({ phase: "waiting", develop_status: "max_rounds", round: 2 });
    const { record, dir } = await client.inspect(listed.task_id);
    const [state, result] = ["state.json", "result.json"].map((name) => readJson(dir, name));
    const paths = {
      worktree: state.worktree,
      conversation: result.artifacts.conversation_log,
      prText: result.artifacts.pr_text,
    };
    expect(state.format_version).toBe(1);
    expect(stateOf(record, state.worktree)).toMatchObject(state);
    expect(
      resultOf(
        record,
        record.steps.findLast(({ kind }) => kind === "stop"),
        paths,
      ),
    ).toEqual(result);
    expect(await client.previewResume(listed.run_id)).toMatchObject({ rounds: 2, max_rounds: 4 });
  });
});
