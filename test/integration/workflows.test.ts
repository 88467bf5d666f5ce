// The workflows' own decisions, on the real server, with activities that the test can hold up.

import { randomUUID } from "node:crypto";
import { Client } from "@temporalio/client";
import { NativeConnection, Worker } from "@temporalio/worker";
import { describe, expect, inject, onTestFinished, test, vi } from "vitest";
import { getPackageFile } from "../../src/host/package.js";
import { COMMAND_FAILURES, taskQueue } from "../../src/workflows/contract.js";
import { lacks } from "../support/programs.js";
import "../support/in-process/runtime.js";

async function startWorkflow(type, activities) {
  const connection = await NativeConnection.connect({ address: `127.0.0.1:${inject("temporal").port}` });
  const ref = { taskId: randomUUID(), taskDir: "", host: randomUUID() };
  const control = taskQueue(ref.host, "control");
  const workflowBundle = { codePath: getPackageFile("dist/workflows.bundle.js") };
  const workers = [
    await Worker.create({ connection, activities, taskQueue: control, workflowBundle }),
    await Worker.create({ connection, activities, taskQueue: taskQueue(ref.host, "remote") }),
  ];
  const running = workers.map((worker) => worker.run());
  onTestFinished(async () => {
    for (const worker of workers) worker.shutdown();
    await Promise.all(running);
    await connection.close();
  });
  return new Client({ connection }).workflow.start(type, { taskQueue: control, workflowId: ref.taskId, args: [ref] });
}

/** An activity that does not return until the test lets it. */
function holdActivity() {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const activity = vi.fn(() => released);
  return { activity, release, started: () => vi.waitFor(() => expect(activity).toHaveBeenCalled(), 30_000) };
}

describe.skipIf(lacks("temporal"))("a workflow", () => {
  test("that watches a PR reads it again when a command has come during the poll", async () => {
    const poll = holdActivity();
    const readings = [poll.activity, async () => ({ kind: "over", state: "merged" })];
    const saved = [];
    const handle = await startWorkflow("watch", {
      loadWatch: async () => ({ url: "https://forge.test/1", state: "behind", needsHuman: null, resumes: 0 }),
      saveWatch: async (_, { state }) => saved.push(state),
      readWatchedPr: () => readings.shift()(),
      concludePr: async () => null,
      endWatch: async () => {},
    });
    await poll.started();
    await handle.executeUpdate("resume");
    poll.release({ kind: "over", state: "closed" });
    expect(await handle.result()).toEqual({ state: "merged" });
    expect(saved).not.toContain("closed");
  });

  test("that runs an eval is paused by an Update, and refuses to be resumed while it ends", async () => {
    const [search, finish] = [holdActivity(), holdActivity()];
    const handle = await startWorkflow("evaluation", { nextSamples: search.activity, finishEval: finish.activity });
    await search.started();
    await handle.executeUpdate("pause");
    search.release({ due: [{ key: "a", spentUsd: 0 }], total: 1, done: 0, spentUsd: 0, concurrency: 1 });
    await finish.started();
    await expect(handle.executeUpdate("resume")).rejects.toMatchObject({ cause: { type: COMMAND_FAILURES.closing } });
    finish.release(false);
    expect(await handle.result()).toMatchObject({ status: "interrupted", detail: "It was paused." });
  });
});
