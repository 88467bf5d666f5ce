import { describe, expect, test } from "vitest";
import { formatCost } from "../../src/lib/text.js";
import { getStage } from "../../src/run/rules/progress.js";
import { computeCost, getPhase } from "../../src/run/rules/record.js";
import { buildResult } from "../../src/run/rules/result.js";
import { buildState } from "../../src/run/rules/state.js";
import { judge } from "../../src/run/rules/verdict.js";
import {
  check,
  decision,
  delivery,
  LGTM,
  plan,
  record,
  review,
  round,
  signal,
  stop,
  turn,
} from "../support/records.js";

const statusOf = (thePlan, ...steps) =>
  judge(record(thePlan, steps), Math.max(...steps.flat().map((step) => step.round ?? 0))).status;

describe("a round", () => {
  test("is approved with a green gate and no blocking finding", () => {
    expect(statusOf(plan(), round(1, { correctness: review({ severity: "minor" }) }))).toBe("approved");
  });

  test.each([
    { test: "failed" },
    { test: "absent" },
    { test: "timed_out" },
    { correctness: review({}) },
    { security: review({ severity: "minor" }) },
  ])("goes on after %j", (blocker) => {
    expect(statusOf(plan(), round(1, blocker))).toBe("continue");
  });

  test("is not approved while any of its steps is missing", () => {
    for (const missing of [1, 2, 3, 4]) expect(statusOf(plan(), round(1).toSpliced(missing, 1))).toBe("continue");
  });

  test("is approved over a failed informational check", () => {
    expect(statusOf(plan({ develop_check_commands: { sast: "x" } }), round(1), check(1, "sast", "failed"))).toBe(
      "approved",
    );
  });

  test("that would be approved has its candidate checks run first", () => {
    const withParity = plan({ develop_parity_command: "make check" });
    const parity = [[], check(1, "repo-parity", "failed"), check(1, "repo-parity")];
    expect(parity.map((result) => statusOf(withParity, round(1), result))).toEqual([
      "candidate",
      "continue",
      "approved",
    ]);
  });

  test("ends the run at the round limit, and a resume grants two more", () => {
    const red = (number) =>
      round(number, {
        test: "failed",
        correctness: review({ finding_id: number > 1 ? "f-001" : "", status: number % 2 ? "open" : "fixed" }),
      });
    const resumed = [red(1), stop(1, 1, "max_rounds"), signal("resume")];
    const limited = plan({ develop_max_rounds: 1 });
    expect(
      [[red(1)], resumed, [...resumed, red(2)], [...resumed, red(2), red(3)]].map((steps) =>
        statusOf(limited, ...steps),
      ),
    ).toEqual(["max_rounds", "continue", "continue", "max_rounds"]);
  });

  test("ends the run at the cost ceiling, unless it is approved", () => {
    const ceiling = plan({ develop_max_cost_usd: 3 });
    expect([statusOf(ceiling, round(1, { test: "failed" })), statusOf(ceiling, round(1))]).toEqual([
      "cost_exceeded",
      "approved",
    ]);
  });
});

describe("a run's record", () => {
  const paths = { worktree: "/w", conversation: "/c", prText: "/p" };
  const resultAfter = (...steps) => {
    const run = record(plan(), round(1), steps);
    return buildResult(
      run,
      run.steps.findLast(({ kind }) => kind === "stop"),
      paths,
    );
  };

  test.each([
    [
      [delivery(), stop(1, 1, "approved")],
      { status: "succeeded", exit_code: 0, error: null, pr_url: "https://forge.test/pr/1" },
    ],
    [
      [stop(1, 1, "approved", { deliveryError: "No." })],
      { status: "failed", exit_code: 1, error: { category: "delivery" }, escalation: { reason: "delivery" } },
    ],
    [[delivery(), stop(1, 1, "max_rounds")], { status: "failed", exit_code: 1, pr_url: "https://forge.test/pr/1" }],
    [
      [stop(1, 1, "infra_failed")],
      { exit_code: 1, error: { category: "environment", retriable: true }, escalation: { reason: "infra" } },
    ],
    [
      [stop(1, 1, "interrupted", { resumeAfter: "2026-01-01T01:00:00.000Z" })],
      { status: "interrupted", exit_code: 30, resume: { resume_after: "2026-01-01T01:00:00.000Z" } },
    ],
    [
      [stop(1, 1, "failed", { role: "coder", summary: "x".repeat(300) })],
      { escalation: { reason: "coder_failed", summary: `${"x".repeat(199)}…` } },
    ],
  ])("gives result.json %#, with no key that its readers would refuse", (steps, expected) => {
    const known =
      "schema_version task_id status exit_code run_id rounds started_at finished_at worktree artifacts commits pr_url error escalation resume".split(
        " ",
      );
    expect(resultAfter(...steps)).toMatchObject(expected);
    expect(Object.keys(resultAfter(...steps)).filter((key) => !known.includes(key))).toEqual([]);
  });

  test("has a phase, and a status in state.json only at a stop", () => {
    const steps = [
      stop(1, 1, "max_rounds"),
      decision(1, "deliver"),
      stop(2, 1, "max_rounds", { deliveryError: "No." }),
      decision(2, "abandon"),
      decision(3, "redevelop"),
    ];
    const runs = [0, 1, 2, 3, 4, 5].map((count) => record(plan(), round(1), steps.slice(0, count)));
    expect(runs.map(getPhase)).toEqual(["developing", "waiting", "delivering", "waiting", "abandoned", "superseded"]);
    expect(runs.map((run) => "status" in buildState(run, "/w"))).toEqual([false, true, false, true, true, true]);
  });

  test("tells the stage from the finished steps", () => {
    const stages = [0, 2, 3, 4, 5].map((count) =>
      getStage(record(plan(), round(1, { test: "failed" }).slice(0, count))),
    );
    expect(stages.map((at) => `${at.round} ${at.stage}`)).toEqual([
      "1 coder",
      "1 checks (test)",
      "1 review (correctness, security)",
      "1 review (security)",
      "2 coder",
    ]);
  });

  test("never shows an unknown cost as nothing", () => {
    expect(formatCost(computeCost(record(plan(), round(1), turn(2, "coder", LGTM, { costUsd: null }))))).toBe(
      "$3.00 + 1 turn of unknown cost",
    );
  });
});
