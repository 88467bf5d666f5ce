import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseHandoff } from "../../src/run/rules/handoff/parse.js";
import { findReviewProblems, listUnansweredQuestions } from "../../src/run/rules/handoff/validate.js";
import { decideNextTry } from "../../src/run/rules/next-try.js";
import { computeLedger } from "../../src/run/rules/record.js";
import { judge } from "../../src/run/rules/verdict.js";
import {
  check,
  commit,
  decision,
  LGTM,
  plan,
  record,
  review,
  round,
  SEED,
  stop,
  T0,
  turn,
} from "../support/records.js";

/** The verdict after each round. */
function verdicts(thePlan, ...rounds) {
  return rounds.map((_, index) => judge(record(thePlan, rounds.slice(0, index + 1)), index + 1).status).join(" ");
}
const long = (more = {}) => plan({ develop_max_rounds: 20, ...more });
const upheld = (more = {}) => review({ finding_id: "f-001", ...more });
const raised = round(1, { correctness: review({}) });
const dispute = review({ finding_id: "correctness/f-001", status: "disputed", coder_response: "No." });
const question = (more = {}) =>
  review({
    finding_id: "correctness/f-001",
    status: "needs-decision",
    decision_question: "Which?",
    decision_options: "A or B",
    ...more,
  });
const fault = (key, preexisting = false) => ({
  key,
  preexisting,
  rule: "R",
  file: "a.py",
  line: 1,
  message: key,
  severity: "major",
});

describe("a dispute", () => {
  test("stops the run once two reviews have upheld the finding", () => {
    expect(
      verdicts(
        long(),
        raised,
        round(2, { coder: dispute, correctness: upheld({ status: "disputed" }) }),
        round(3, { correctness: upheld() }),
      ),
    ).toBe("continue continue disputed");
  });

  test("ends when the reviewer accepts, or the coder gives in", () => {
    const disputed = round(2, { coder: dispute, correctness: upheld({ status: "disputed" }) });
    expect(verdicts(long(), raised, disputed, round(3))).toBe("continue continue approved");
    expect(
      verdicts(long(), raised, disputed, round(3, { coder: upheld({ status: "fixed" }), correctness: upheld() })),
    ).toBe("continue continue continue");
  });
});

describe("a question for the operator", () => {
  const contest = upheld({ decision_verdict: "contest", decision_contest: 'AC-1 says "works".' });
  test.each([
    ["conceded", question(), upheld({ decision_verdict: "concede" }), "needs_decision"],
    ["met with silence", question(), upheld(), "needs_decision"],
    ["resolved", question(), LGTM, "approved"],
    ["contested", question(), contest, "continue"],
    ["asked without options", question({ decision_options: "" }), upheld(), "continue"],
    ["too long", question({ decision_question: "x".repeat(2001) }), upheld(), "continue"],
  ])("%s", (_, coder, correctness, status) => {
    expect(verdicts(long(), raised, round(2, { coder, correctness }))).toBe(`continue ${status}`);
  });

  test("once contested is only ever a dispute", () => {
    expect(
      verdicts(
        long(),
        raised,
        round(2, { coder: question(), correctness: contest }),
        round(3, { coder: question(), correctness: upheld() }),
      ),
    ).toBe("continue continue disputed");
  });

  test("has to be answered by the reviewer, and contested in the story's own words", () => {
    const { panel, story } = long();
    const ledger = computeLedger(record(long(), raised, turn(2, "coder", question())));
    const problems = (text) => [
      ...findReviewProblems(parseHandoff(text).handoff, panel[0], ledger, story),
      ...listUnansweredQuestions(parseHandoff(text).handoff, panel[0], ledger),
    ];
    expect([problems(contest), problems(upheld()), problems(contest.replace("works", "so"))]).toEqual([
      [],
      [expect.stringContaining("decision_verdict")],
      [expect.stringContaining("must quote")],
    ]);
  });
});

describe("a run stalls", () => {
  const red = (number, signature, more = {}) =>
    round(number, more).with(2, check(number, "test", "failed", { signature }));

  test("after two rounds that leave the same findings", () => {
    expect(verdicts(long(), raised, round(2, { correctness: upheld() }), round(3, { correctness: upheld() }))).toBe(
      "continue continue stalled",
    );
  });

  test("after two rounds without a commit, and a good round in between clears the count", () => {
    const rounds = [
      red(1, "a"),
      red(2, "b", { changed: false }),
      red(3, "c"),
      red(4, "d", { changed: false }),
      red(5, "e", { changed: false }),
    ];
    expect(verdicts(long(), ...rounds)).toBe("continue continue continue continue stalled");
  });

  test("on a gate that fails in the same way, and not on one that is making progress", () => {
    expect(verdicts(long(), red(1, "a"), red(2, "a"), red(3, "a"))).toBe("continue continue stalled");
    expect(verdicts(long(), red(1, "a"), red(2, "b"), red(3, "c"))).toBe("continue continue continue");
  });

  test("when re-reviews keep blocking on nothing but new findings", () => {
    const churn = [
      raised,
      ...[2, 3, 4].map((number) =>
        round(number, { correctness: review({ finding_id: `f-00${number - 1}`, status: "fixed" }, {}) }),
      ),
    ];
    expect(verdicts(long(), ...churn)).toBe("continue continue continue stalled");
    expect(judge(record(long(), churn), 4).summary).toContain("churning: 3 re-reviews");
    expect(verdicts(long({ develop_review_churn_rounds: 2 }), ...churn.slice(0, 3))).toBe("continue continue stalled");
    expect(verdicts(long({ develop_review_churn_rounds: 0 }), ...churn)).not.toContain("stalled");
  });

  test("and a resume starts the count again", () => {
    const stuck = [
      red(1, "a"),
      red(2, "a"),
      [...red(3, "a"), stop(1, 3, "stalled"), decision(1, "resume")],
      red(4, "a"),
      red(5, "a"),
    ];
    expect(verdicts(long(), ...stuck)).toBe("continue continue continue continue stalled");
  });
});

describe("gate findings", () => {
  const linted = long({
    develop_check_commands: { lint: "x" },
    develop_check_states: { integrity: "required" },
  });
  const gated = (number, lint, integrity = [], more = {}) => [
    ...round(number, more),
    check(number, "lint", ...lint),
    check(number, "integrity", integrity.length > 0 ? "failed" : "passed", { findings: integrity }),
  ];
  const summary = (...rounds) => computeLedger(record(linted, rounds)).map(({ id, status }) => `${id} ${status}`);
  const first = gated(1, ["failed", { findings: [fault("a"), fault("b")] }]);

  test("keep their ids, and close only when a rerun no longer reports them", () => {
    const waved = review({ finding_id: "gate/lint-002", status: "accepted" });
    const second = gated(2, ["failed", { findings: [fault("c"), fault("b")] }], [], {
      coder: waved,
      correctness: waved,
    });
    expect(summary(first, second)).toEqual(["gate/lint-001 fixed", "gate/lint-002 open", "gate/lint-003 open"]);
    expect(summary(first, gated(2, ["timed_out"]))).toEqual([
      "gate/lint-001 open",
      "gate/lint-002 open",
      "gate/lint-003 open",
    ]);
  });

  test("that the base has too do not block", () => {
    expect(verdicts(linted, gated(1, ["preexisting", { findings: [fault("a", true)] }]))).toBe("approved");
  });

  const accept = (rationale) => review({ finding_id: "gate/integrity-001", status: "accepted", rationale });
  test.each([
    ["LGTM", {}, "continue"],
    ["the coder's word", { coder: accept("Trust me.") }, "continue"],
    ["a reviewer without a reason", { security: accept("") }, "continue"],
    ["a reviewer with a reason", { security: accept("The story removes that feature.") }, "approved"],
  ])("a weakening, given %s", (_, more, status) => {
    expect(verdicts(linted, gated(1, ["passed"], [fault("w")]), gated(2, ["passed"], [fault("w")], more))).toBe(
      `continue ${status}`,
    );
  });

  test("accepting one weakening does not accept the next", () => {
    expect(
      verdicts(
        linted,
        gated(1, ["failed"], [fault("w")], { security: accept("Fine.") }),
        gated(2, ["passed"], [fault("w"), fault("x")]),
      ),
    ).toBe("continue continue");
  });

  test("with no panel a weakening goes to the operator, unless the coder undoes it", () => {
    const alone = long({ develop_review_profile: "minimal", develop_check_states: { integrity: "required" } });
    const weakened = (number, findings) => [
      turn(number, "coder", LGTM),
      commit(number),
      check(number, "test"),
      check(number, "integrity", findings.length ? "failed" : "passed", { findings }),
    ];
    expect(verdicts(alone, weakened(1, [fault("w")]), weakened(2, [fault("w")]))).toBe("continue needs_decision");
    expect(verdicts(alone, weakened(1, [fault("w")]), weakened(2, []))).toBe("continue approved");
  });
});

test("the ceiling is tested before each turn", () => {
  const next = (ceiling, role, ...steps) =>
    decideNextTry(record(plan({ develop_max_cost_usd: ceiling }), steps), role, 1, T0);
  expect([
    next(5, "coder"),
    next(5, "security", turn(1, "coder", LGTM)),
    next(1, "security", turn(1, "coder", LGTM)),
  ]).toMatchObject([{ kind: "try" }, { kind: "try" }, { kind: "give up", ending: { status: "cost_exceeded" } }]);
});

test("no sequence of handoffs and gate results approves with a blocking finding or a required check not green", () => {
  const thePlan = (reviewOnRed) =>
    long({
      develop_check_commands: { lint: "x", sast: "x" },
      develop_parity_command: "x",
      develop_check_states: { integrity: "required" },
      develop_review_on_red: reviewOnRed,
    });
  const mostly = (usual, ...others) =>
    fc.oneof({ arbitrary: fc.constant(usual), weight: 7 }, ...others.map((arbitrary) => ({ arbitrary, weight: 1 })));
  const entry = fc.record({
    finding_id: fc.constantFrom(
      "",
      "",
      "f-001",
      "f-002",
      "correctness/f-001",
      "security/f-001",
      "gate/lint-001",
      "gate/integrity-001",
    ),
    severity: fc.constantFrom("minor", "major", "critical"),
    status: fc.constantFrom("open", "fixed", "accepted", "disputed", "needs-decision", "out-of-scope"),
  });
  const handoff = mostly(
    { lgtm: true, entries: [] },
    fc.record({ lgtm: fc.boolean(), entries: fc.array(entry, { maxLength: 3 }) }),
    fc.record({ lgtm: fc.constant(false), entries: fc.array(entry, { maxLength: 3 }) }),
    fc.constant(undefined),
  );
  const outcome = mostly(
    "passed",
    fc.constantFrom("failed", "absent", "errored", "timed_out", "n_a", "preexisting", undefined),
  );
  const rounds = fc.array(
    fc.record({
      coder: handoff,
      correctness: handoff,
      security: handoff,
      test: outcome,
      lint: outcome,
      sast: outcome,
      "repo-parity": outcome,
      weakened: mostly(false, fc.constant(true)),
    }),
    { minLength: 1, maxLength: 5 },
  );

  let approvals = 0;
  fc.assert(
    fc.property(rounds, fc.boolean(), (history, reviewOnRed) => {
      // The oracle: a plain model of who may close what, sharing no code with the ledger.
      const held = { correctness: [], security: [] };
      let weakening = "none";
      const steps = [];
      for (const [index, happened] of history.entries()) {
        const number = index + 1;
        steps.push(
          commit(number),
          check(number, "integrity", happened.weakened ? "failed" : "passed", {
            findings: happened.weakened ? [fault("w")] : [],
          }),
        );
        weakening = happened.weakened ? (weakening === "accepted" ? "accepted" : "open") : "none";
        for (const name of ["test", "lint", "sast", "repo-parity"])
          if (happened[name]) steps.push(check(number, name, happened[name]));
        for (const role of ["coder", "correctness", "security"]) {
          if (!happened[role]) continue;
          const { lgtm, entries } = happened[role];
          steps.push(turn(number, role, review(...entries).replace("FINDINGS", lgtm ? "LGTM" : "FINDINGS")));
          if (role === "coder") continue;
          const [own, earlier] = [held[role], held[role].length];
          if (lgtm) for (const finding of own) finding.status = "accepted";
          for (const { finding_id, ...state } of entries) {
            const at = Number(new RegExp(`^(?:${role}/)?f-00(\\d)$`).exec(finding_id)?.[1]) - 1;
            if (at < earlier) own[at] = state;
            else if (!finding_id.startsWith("gate/")) own.push(state);
          }
          if (
            weakening === "open" &&
            entries.findLast(({ finding_id }) => finding_id === "gate/integrity-001")?.status === "accepted"
          )
            weakening = "accepted";
        }

        if (judge(record(thePlan(reviewOnRed), steps), number).status !== "approved") continue;
        approvals++;
        const unresolved = (role) =>
          held[role].filter(({ status }) => ["open", "disputed", "needs-decision"].includes(status));
        for (const name of ["test", "lint", "repo-parity"]) expect(["passed", "preexisting"]).toContain(happened[name]);
        expect([
          unresolved("correctness").filter(({ severity }) => severity !== "minor"),
          unresolved("security"),
        ]).toEqual([[], []]);
        expect(happened.correctness && happened.security).toBeTruthy();
        expect(weakening).not.toBe("open");
      }
    }),
    SEED,
  );
  expect(approvals).toBeGreaterThan(100);
});
