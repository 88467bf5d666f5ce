import fc from "fast-check";
import { expect, test } from "vitest";
import { resolveSettings } from "../../src/config/rules/resolve.js";
import { toJobResult } from "../../src/pull-requests/rules/job-result.js";
import {
  afterGoAhead,
  afterJob,
  afterPoll,
  isWaitingForHuman,
  newWatchState,
} from "../../src/pull-requests/rules/watch-decisions.js";
import { SEED } from "../support/records.js";

const DEFAULTS = resolveSettings([]).settings;
const QUIET = { head: "h", base: "b", openClaims: 0, ciFailed: false, approved: false, mustBeUpToDate: false };
const gated = (status = "green", more = {}) => ({
  ...newWatchState({ url: "", gate: null }),
  head: "h",
  gate: { head: "h", base: "b", status, behind: status !== "green", mayPush: false },
  ...more,
});
const poll = (watch, seen = {}, settings = {}, now = 0) =>
  afterPoll(watch, { ...QUIET, ...seen }, { ...DEFAULTS, ...settings }, now);
const moveOf = ({ running, state, needsHuman }) =>
  running ? `${running.kind} ${running.source}${running.push ? " push" : ""}` : (needsHuman?.reason ?? state);
const fixed = (status, more = {}) => ({
  status,
  succeeded: ["converged", "already_clean"].includes(status),
  pushed_sha: null,
  head_sha: "h",
  base_sha: "b",
  run_id: "r",
  message: "",
  external_outcomes: [],
  fixer_commits: [],
  ...more,
});
const after = (watch, outcome) => afterJob(watch, toJobResult(outcome), 60_000, 0);

test.each([
  ["awaiting_review", gated(), {}, {}],
  ["ready_to_merge", gated(), { approved: true }, {}],
  ["awaiting_review", gated(), { approved: true, ciUnknown: "the token may not read checks" }, {}],
  ["merge-gate gate push", gated(), { base: "moved" }, {}],
  ["merge-gate gate", gated(), { base: "moved" }, { updateBranch: "when-required" }],
  ["merge-gate gate push", gated(), { base: "moved", mustBeUpToDate: true }, { updateBranch: "when-required" }],
  ["merge-gate gate", gated(), { base: "moved", mustBeUpToDate: true }, { updateBranch: "never" }],
  ["awaiting_review", gated(), { base: "moved" }, { mergeGate: false }],
  ["converge comments push", gated("conflict"), { openClaims: 1 }, {}],
  ["awaiting_review", gated(), { openClaims: 1 }, { answerComments: false }],
  ["converge conflicts push", gated("conflict"), { base: "moved" }, {}],
  ["update_refused", gated("conflict"), {}, { updateBranch: "never" }],
  ["gate_failed", gated("conflict"), {}, { resolveConflicts: false }],
  ["converge gate push", gated("red"), {}, {}],
  ["converge ci push", gated(), { ciFailed: true }, {}],
  ["gate_failed", gated(), { ciFailed: true, openClaims: 1 }, { remediationBudget: 0 }],
  ["remediation_exhausted", gated("green", { spent: 2 }), { openClaims: 1 }, {}],
  ["converge comments push", gated("green", { spent: 2 }), { openClaims: 1, head: "a person's" }, {}],
])("the next move is %s (%#)", (move, watch, seen, settings) => {
  expect(moveOf(poll(watch, seen, settings))).toBe(move);
});

test("a person who pushed during the job that it gave up after is not asked for help", () => {
  const givenUp = after(poll(gated("conflict")), fixed("not_converged"));
  expect(moveOf(poll(givenUp))).toBe("conflict_unresolved");
  expect(isWaitingForHuman(givenUp, "h")).toBe(true);
  expect(poll(givenUp, { head: "a person's" }).needsHuman).toBeNull();
  expect(isWaitingForHuman(givenUp, "a person's")).toBe(false);
});

test("its own push neither resets the budget nor starts anything", () => {
  const pushed = after(poll(gated(), { openClaims: 1 }), fixed("converged", { pushed_sha: "ours" }));
  expect(poll(pushed, { head: "ours" })).toMatchObject({ running: null, spent: 1 });
});

test("a run that changed nothing is let off once", () => {
  const idle = (watch) => after(poll(watch, { openClaims: 1 }), fixed("already_clean"));
  expect([idle(gated()).spent, idle(idle(gated())).spent]).toEqual([0, 1]);
});

test("trouble on the host is refunded and tried again later, and the third time it asks", () => {
  const fail = (watch) => after(poll(watch, { openClaims: 1 }, {}, Infinity), fixed("infra_failed"));
  expect(poll(fail(gated()), { openClaims: 1 })).toMatchObject({ running: null, spent: 0, retryAt: 600_000 });
  expect(moveOf(fail(fail(fail(gated()))))).toBe("infra");
});

test("a green merge whose push failed is tried again", () => {
  const refused = {
    status: "green",
    verdict: "GREEN",
    head_sha: "h",
    base_sha: "moved",
    pushed_sha: null,
    push_error: "No.",
  };
  expect(moveOf(poll(after(poll(gated(), { base: "moved" }), refused), { base: "moved" }, {}, Infinity))).toBe(
    "merge-gate gate push",
  );
});

test("a conflict gets one attempt, until the operator says to go on", () => {
  const stuck = poll(after(poll(gated("conflict")), fixed("not_converged")), { base: "moved" });
  expect([moveOf(stuck), moveOf(poll(afterGoAhead(stuck)))]).toEqual(["conflict_unresolved", "merge-gate gate push"]);
});

test("whatever its jobs come to, a PR that no person pushes to gets a bounded number of paid runs", () => {
  const converge = fc.constantFrom(
    "converged",
    "already_clean",
    "not_converged",
    "failed",
    "infra_failed",
    "merge_race",
    "no_conflict",
    "refused",
  );
  const step = fc.record({
    seen: fc.record({ base: fc.constantFrom("b", "c"), openClaims: fc.nat(1), ciFailed: fc.boolean() }),
    converge,
    gate: fc.constantFrom("green", "red", "conflict", "errored"),
  });
  let most = 0;
  fc.assert(
    fc.property(fc.array(step, { minLength: 40, maxLength: 60 }), (steps) => {
      let [watch, head, paid] = [gated(), "h", 0];
      for (const [index, { seen, converge, gate }] of steps.entries()) {
        watch = poll(watch, { ...seen, head }, {}, Infinity);
        if (!watch.running) continue;
        const isGate = watch.running.kind === "merge-gate";
        const pushed = (isGate ? gate === "green" : converge === "converged") ? `ours-${index}` : null;
        const about = { head_sha: head, base_sha: seen.base, pushed_sha: pushed };
        const ending = { not_converged: "max_rounds", failed: index % 2 ? "failed" : "approved" }[converge];
        if (converge === "no_conflict" || converge === "refused") Object.assign(about, { run_id: null });
        watch = after(
          watch,
          isGate ? { status: gate, verdict: null, ...about } : fixed(converge, { ...about, develop_status: ending }),
        );
        // One that the host stopped is continued, and one that was declined never began.
        if (!isGate && !["infra_failed", "no_conflict", "refused"].includes(converge)) paid++;
        head = pushed ?? head;
      }
      most = Math.max(most, paid);
      expect(paid).toBeLessThanOrEqual(DEFAULTS.remediationBudget + 1);
    }),
    SEED,
  );
  expect(most).toBe(3);
});
