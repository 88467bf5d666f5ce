import { describe, expect, test } from "vitest";
import { decideNextTry } from "../../src/run/rules/next-try.js";
import { buildResult } from "../../src/run/rules/result.js";
import { findRedispatchTime, getPauseBudgetLeft } from "../../src/run/rules/usage-limits.js";
import { LGTM, plan, record, signal, stop, T0, turn } from "../support/records.js";

const MINUTE = 60_000;
const iso = (minutes) => new Date(T0 + minutes * MINUTE).toISOString();
const failed = (failure, more = {}) => ({ kind: "failed", failure, message: "Boom.", ...more });
const tries = (role, outcomes) => outcomes.map((outcome, index) => turn(1, role, outcome, { try: index + 1 }));
const next = (role, steps, { minutes = 0, project = {}, round = 1 } = {}) =>
  decideNextTry(record(plan(project), steps), role, round, T0 + minutes * MINUTE);

describe("a failed try", () => {
  test.each([
    ["auth_failed", [20], "infra_failed", /Fix the key/],
    ["transient_infra", [30, 120], "infra_failed", /Check the network/],
    ["oom_or_spawn", [10], "infra_failed", /free memory/],
    ["timeout", [], "failed", /Resume/],
    ["agent_error", [], "failed", /log/],
    ["no_credit", [], "infra_failed", /Add credit/],
    ["spending_cap", [], "infra_failed", /Raise the account's spending cap/],
    ["unknown_model", [], "infra_failed", /--model claude=MODEL/],
  ])("with %s is retried after %j seconds, and then ends the run as %s", (failure, delays, status, action) => {
    const after = (count) => next("coder", tries("coder", Array(count).fill(failed(failure))));
    expect(delays.map((_, index) => (after(index + 1).until - T0) / 1000)).toEqual(delays);
    expect(after(delays.length + 1).ending).toMatchObject({ status, failure, summary: expect.stringMatching(action) });
  });

  test("is retried in its session, each class counted apart, with a delay that runs from the failure", () => {
    const steps = tries(
      "coder",
      ["transient_infra", "auth_failed", "transient_infra"].map((each) => failed(each)),
    );
    expect(next("coder", steps, { minutes: 1 })).toMatchObject({ kind: "back off", until: T0 + 2 * MINUTE });
    expect(next("coder", steps, { minutes: 2 })).toMatchObject({ number: 4, session: { id: "coder-session" } });
  });

  test("has its retries renewed by a resume", () => {
    const spent = tries("coder", [failed("auth_failed"), failed("auth_failed")]);
    expect(next("coder", [spent, stop(1, 1, "infra_failed"), signal("resume")])).toMatchObject({
      kind: "try",
      number: 3,
    });
  });
});

test("an invalid handoff is corrected once", () => {
  const invalid = { kind: "invalid", problems: ["No status."] };
  expect(
    [[invalid], [invalid, invalid], [invalid, LGTM]].map((each) => next("security", tries("security", each))),
  ).toMatchObject([{ problems: ["No status."] }, { kind: "give up" }, { kind: "done" }]);
});

describe("a usage limit", () => {
  const limited = (role, { reset, at = 0, ...more } = {}) =>
    turn(1, role, failed("usage_limited", reset === undefined ? {} : { resetsAt: iso(reset) }), {
      at: iso(at),
      ...more,
    });
  const waited = (from, to) => ({ from: T0 + from * MINUTE, to: T0 + to * MINUTE });

  test("is waited out until half a minute after its reset, and the same session goes on", () => {
    const steps = [limited("coder", { reset: 90 })];
    expect(next("coder", steps, { minutes: 90 })).toEqual({ kind: "wait", until: T0 + 90.5 * MINUTE });
    expect(next("coder", steps, { minutes: 200 })).toMatchObject({
      session: { id: "coder-session" },
      waited: waited(0, 90.5),
    });
  });

  test("is polled if it names no reset, or twice names one that has passed", () => {
    expect(next("coder", [limited("coder")])).toEqual({ kind: "wait", until: T0 + 5 * MINUTE });
    expect(next("coder", [limited("coder", { reset: -2 })]).kind).toBe("try");
    const again = [limited("coder", { reset: -2 }), limited("coder", { reset: -2, at: 1, try: 2 })];
    expect(next("coder", again, { minutes: 1 })).toEqual({ kind: "wait", until: T0 + 6 * MINUTE });
  });

  test("that outlasts the budget interrupts the run at once, until the reset or for an hour", () => {
    expect(next("coder", [limited("coder", { reset: 120 })]).ending).toMatchObject({
      status: "interrupted",
      resumeAfter: iso(120.5),
    });
    const polled = [limited("coder", { at: 118, waited: waited(0, 118) })];
    expect(next("coder", polled, { minutes: 118 }).ending).toMatchObject({ resumeAfter: iso(178) });
    expect(next("coder", [limited("coder")], { project: { develop_max_pause_minutes: 0 } }).kind).toBe("give up");
  });

  test("whose polls are over before they are looked at still uses the budget up", () => {
    const after = (spent) =>
      next("coder", [limited("coder", { at: spent, waited: waited(0, spent) })], { minutes: 999 }).kind;
    expect([after(119), after(121)]).toEqual(["try", "give up"]);
  });

  test("draws on one budget, in which waits side by side count once and which a decision renews", () => {
    const steps = [
      turn(1, "coder", LGTM, { waited: waited(0, 30) }),
      turn(1, "correctness", LGTM, { waited: waited(40, 70) }),
      turn(1, "security", LGTM, { waited: waited(50, 80) }),
    ];
    expect(getPauseBudgetLeft(record(plan(), steps))).toBe(50 * MINUTE);
    expect(getPauseBudgetLeft(record(plan(), steps, stop(1, 1, "failed"), signal("resume")))).toBe(120 * MINUTE);
  });

  test("is tried at once on a resume, which is charged only for the time waited", () => {
    const steps = [limited("coder", { reset: 90 }), signal("resume", undefined, { at: T0 + 10 * MINUTE })];
    expect(next("coder", steps, { minutes: 10 })).toMatchObject({ kind: "try", waited: waited(0, 10) });
  });

  test("that three re-dispatches do not get past is left to the operator", () => {
    const steps = [];
    const endings = [0, 1, 2, 3].map((epoch) => {
      steps.push(limited("coder", { reset: 600, try: epoch + 1, epoch }));
      const { ending } = next("coder", steps);
      steps.push(stop(epoch + 1, 1, ending.status, ending));
      const run = record(plan(), steps);
      steps.push(signal("resume", undefined, { automatic: true }));
      return [findRedispatchTime(run), buildResult(run, run.steps.at(-1), {})];
    });
    expect(endings[2]).toMatchObject([iso(600.5), { exit_code: 30, resume: { coder_session: "coder-session" } }]);
    expect(endings[3]).toMatchObject([null, { exit_code: 1, escalation: { reason: "resume_exhausted" } }]);
  });

  describe("with a fallback chain", () => {
    const project = { develop_fallback_chain: ["claude", "codex"] };
    const onCodex = limited("correctness", { reset: 60 });
    const onClaude = (reset) => limited("correctness", { reset, try: 2, tool: "claude", sessionId: null });

    test("moves a reviewer to the next tool in a new session, and never the coder", () => {
      expect(next("correctness", [onCodex], { project })).toMatchObject({
        agent: { tool: "claude", model: "opus" },
        session: null,
        waited: null,
      });
      expect(next("coder", [limited("coder", { reset: 60 })], { project }).kind).toBe("wait");
    });

    test("waits for the first tool to come back when none is left, and returns to that tool's session", () => {
      expect(next("correctness", [onCodex, onClaude(30)], { project })).toEqual({
        kind: "wait",
        until: T0 + 30.5 * MINUTE,
      });
      expect(next("correctness", [onCodex, onClaude(600)], { project, minutes: 61 })).toMatchObject({
        agent: { tool: "codex" },
        session: { id: "correctness-session" },
      });
    });

    test("leaves a fallback that does not work, once the run is resumed", () => {
      const broke = turn(1, "correctness", failed("no_credit"), { try: 2, tool: "claude" });
      const steps = [onCodex, broke, stop(1, 1, "infra_failed"), signal("resume")];
      expect(next("correctness", steps, { project }).agent.tool).toBe("codex");
    });

    test("keeps the fallback for the next round, since it has the session", () => {
      const reviewed = turn(1, "correctness", LGTM, { try: 2, tool: "claude", sessionId: "on-claude" });
      expect(next("correctness", [onCodex, reviewed], { project, round: 2 })).toMatchObject({
        agent: { tool: "claude" },
        session: { id: "on-claude" },
      });
    });
  });
});
