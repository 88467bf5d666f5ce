import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ApplicationFailure } from "@temporalio/activity";
import { MockActivityEnvironment } from "@temporalio/testing";
import { describe, expect, test } from "vitest";
import { wrapActivity } from "../../src/activities/wrap-activity.js";
import { Home } from "../../src/host/home.js";
import { Host } from "../../src/run/context.js";
import { eventually } from "../support/http.js";
import "../support/in-process/runtime.js";
import { createWorld } from "../support/in-process/world.js";
import { historyOf, hold, ONE_REVIEWER, temporal, untilState } from "../support/operator.js";
import { lacks } from "../support/programs.js";
import { approving } from "../support/script.js";

test("an unexpected error is retried three times, although each attempt is on a new worker", async () => {
  const outcomes = [];
  let heartbeatDetails;
  for (const error of ["a", "limit", "b", "c", "d"]) {
    const host = new Host(new Home("/nonexistent"), { readEnvironment: async () => ({ HOME: "/nonexistent" }) });
    const environment = new MockActivityEnvironment({ heartbeatDetails });
    environment.on("heartbeat", (details) => {
      heartbeatDetails = details;
    });
    const step = () => Promise.reject(error === "limit" ? ApplicationFailure.retryable(error) : new Error(error));
    outcomes.push(await environment.run(wrapActivity(host, step), { taskId: "task" }).catch((failure) => failure));
  }
  expect(outcomes.map(({ nonRetryable }) => nonRetryable)).toEqual([false, false, false, false, true]);
});

describe.skipIf(lacks("bwrap", "temporal"))("Temporal's own CLI", () => {
  test("shows a turn's progress in its heartbeat, and the run's status by a query", async ({ onTestFinished }) => {
    const world = await createWorld();
    onTestFinished(() => world.close());
    const { release, reached } = hold(world, approving());
    const { json } = await world.run(world.story(), world.repo(), [...ONE_REVIEWER, "--detach"]);
    const ask = (...args) => temporal(world, "workflow", ...args, "--workflow-id", json.workflow_id);
    await reached();
    const progress = /round_01_turn_coder_try_?\d+: [1-9]\d* bytes of output/;
    await eventually(async () => progress.test(await ask("describe")), "the heartbeat");
    const { queryResult } = JSON.parse(await ask("query", "--name", "status", "--output", "json"));
    expect(queryResult).toMatchObject([{ status: "developing", round: 1, run: { runId: json.run_id } }]);
    release();
    await untilState(json.run_dir, ({ phase }) => phase === "delivered");
  });

  test("shows that a step which keeps failing was given up after four attempts", async ({ onTestFinished }) => {
    const world = await createWorld();
    onTestFinished(() => world.close());
    const { release, reached } = hold(world, approving());
    const { json } = await world.run(world.story(), world.repo(), [...ONE_REVIEWER, "--detach"]);
    await reached();
    // The reviewer's copy cannot be made in a file.
    writeFileSync(join(json.run_dir, "trees"), "");
    release();
    await untilState(json.run_dir, ({ status }) => status === "infra_failed");
    const { events } = await historyOf(world, json.workflow_id);
    const attempts = events.flatMap((event) => event.activityTaskStartedEventAttributes?.attempt ?? []);
    expect(Math.max(...attempts)).toBe(4);
  });
});
