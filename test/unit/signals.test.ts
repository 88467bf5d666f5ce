import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SIGNALS } from "../../src/run/rules/endings.js";
import { findUnreadGuidance } from "../../src/run/rules/guidance.js";
import { awaitsDecision } from "../../src/run/rules/ledger.js";
import { decideNextTry } from "../../src/run/rules/next-try.js";
import { computeLedger, getPhase, isPaused } from "../../src/run/rules/record.js";
import { buildResult } from "../../src/run/rules/result.js";
import { applySignal } from "../../src/run/rules/signals.js";
import { canBeRedone, stepSchema } from "../../src/run/rules/steps.js";
import { findRedispatchTime } from "../../src/run/rules/usage-limits.js";
import { judge } from "../../src/run/rules/verdict.js";
import {
  commit,
  decision,
  delivery,
  LGTM,
  plan,
  record,
  review,
  round,
  SEED,
  signal,
  stop,
  T0,
  turn,
} from "../support/records.js";

const forge = { kind: "gitea", apiUrl: "http://forge.test", owner: "a", repo: "b" };
const red = round(1, { test: "failed" });
const stopped = (status, ...signals) =>
  record(plan({ develop_max_rounds: 1, develop_max_cost_usd: 3 }, { forge }), red, stop(1, 1, status), signals);
const working = (...steps) => record(plan(), turn(1, "coder", LGTM), commit(1), steps);
const why = (run, name, argument) => applySignal(run, { id: "new", name, argument }, "").ignored;

describe("resume", () => {
  test.each([
    [undefined, { maxRounds: 3, maxCostUsd: 3 }],
    [{ rounds: 4 }, { maxRounds: 5, maxCostUsd: 3 }],
    [{ rounds: "1", answer: null }, { maxRounds: 2 }],
    [
      { maxRounds: 9, "max-cost-usd": "$20" },
      { maxRounds: 9, maxCostUsd: 20 },
    ],
    [{ open_pr: false }, { openPr: false }],
  ])("with %j after a verdict sets %j", (argument, settings) => {
    const run = stopped("max_rounds", signal("resume", argument));
    expect([getPhase(run), run.plan.settings]).toMatchObject(["developing", settings]);
  });

  test("grants no rounds after a stop that is not a verdict, and no more when it is repeated", () => {
    expect(stopped("infra_failed", signal("resume")).plan.settings.maxRounds).toBe(1);
    const thrice = stopped("max_rounds", signal("resume"), signal("resume", { rounds: 9 }), signal("resume"));
    expect(thrice.plan.settings.maxRounds).toBe(3);
  });

  test("never raises a ceiling by itself", () => {
    expect(why(stopped("cost_exceeded"), "resume")).toMatch(/has spent \$3\.00, and needs a ceiling above that/);
    expect(why(stopped("cost_exceeded"), "resume", { max_cost_usd: 3 })).toMatch(/needs a ceiling above/);
    expect(judge(stopped("cost_exceeded", signal("resume", { max_cost_usd: 9 })), 1).status).toBe("continue");
  });

  test("replaces the model that was refused, or else every model on the tool", () => {
    const models = (...steps) => {
      const { coder, panel } = record(
        plan({ develop_coder: { model: "opsu" } }),
        steps,
        signal("resume", { models: { claude: "new" } }),
      ).plan;
      return [coder, ...panel].map(({ model }) => model);
    };
    const refused = turn(1, "coder", { kind: "failed", failure: "unknown_model", message: "" }, { model: "opsu" });
    expect(models(refused, stop(1, 1, "infra_failed", { failure: "unknown_model", role: "coder" }))).toEqual([
      "new",
      "gpt",
      "opus",
    ]);
    expect(models(refused, stop(1, 1, "failed"))).toEqual(["new", "gpt", "new"]);
  });

  test("with an answer settles the coder's question, and both sides have yet to hear it", () => {
    const asks = review({
      finding_id: "security/f-001",
      status: "needs-decision",
      decision_question: "Which?",
      decision_options: "A; B",
    });
    const steps = [round(1, { security: review({}) }), turn(2, "coder", asks), stop(1, 2, "needs_decision")];
    const [bare, answered] = [undefined, "B.\r\n"].map((answer) => record(plan(), steps, signal("resume", answer)));
    expect([bare, answered].map((run) => computeLedger(run).some(awaitsDecision))).toEqual([true, false]);
    for (const role of ["coder", "security"])
      expect(findUnreadGuidance(answered, role)).toEqual([{ kind: "answer", text: "B.", round: 2 }]);
  });
});

test.each([
  ["resume", 7, /must be text or a JSON object/],
  ["resume", ["a"], /must be text or a JSON object/],
  ["resume", { rounds: -1 }, /rounds must be a whole number from 1 to 500/],
  ["resume", { budget: 5 }, /takes .*max_cost_usd.*and not budget/],
  ["resume", { max_rounds: 1 }, /a limit of 1 leaves none/],
  ["resume", { rounds: 1, max_rounds: 4 }, /not both/],
  ["resume", { when: 2 }, /moved on/],
  ["abandon", { run_id: "other" }, /another run/],
  ["deliver", "please", /must be a JSON object/],
  ["steer", undefined, /text must be text/],
  ["steer", " ", /not empty/],
  ["steer", "x".repeat(20_001), /at most 20000 characters/],
])("%s is ignored with a malformed or stale argument (%#)", (name, argument, reason) => {
  expect(why(stopped("max_rounds"), name, argument)).toMatch(reason);
});

test("the first decision answers a stop, and a decision sent early answers nothing", () => {
  expect(getPhase(stopped("stalled", signal("abandon"), signal("deliver"), signal("resume")))).toBe("abandoned");
  expect(
    getPhase(
      working(
        ["deliver", "resume", "redevelop", "abandon"].map((name) => signal(name)),
        stop(1, 1, "stalled"),
      ),
    ),
  ).toBe("waiting");
});

test("a decision that came while the stop was being recorded, or that only lifts a pause, does not answer it", () => {
  const after = (...args) => getPhase(stopped("stalled", signal(...args)));
  expect([
    after("deliver", undefined, { at: T0 - 1 }),
    after("resume", { when: "paused" }),
    after("deliver", undefined, { at: T0 }),
  ]).toEqual(["waiting", "waiting", "delivering"]);
});

test("an interrupted run that is abandoned or paused no longer asks to be tried again", () => {
  const interrupted = stop(1, 1, "interrupted", { resumeAfter: "2027-01-01T00:00:00.000Z" });
  const results = [[], signal("pause"), signal("abandon")].map((sent) =>
    buildResult(working(interrupted, sent), interrupted, {}),
  );
  expect(results.map(({ exit_code, resume }) => [exit_code, resume !== undefined])).toEqual([
    [30, true],
    [30, false],
    [1, false],
  ]);
});

test("deliver gives a local branch its PR, once, and needs a commit", () => {
  const local = (...steps) => record(plan({}, { forge }), round(1), delivery(null), stop(1, 1, "approved"), steps);
  expect(getPhase(local(signal("deliver")))).toBe("delivering");
  expect(getPhase(local(signal("deliver"), stop(2, 1, "approved", { deliveryError: "No." })))).toBe("waiting");
  expect(why(local(signal("deliver"), { ...delivery(), number: 2 }, stop(2, 1, "approved")), "deliver")).toMatch(
    /delivered/,
  );
  expect(why(record(plan(), stop(1, 0, "failed")), "deliver")).toMatch(/no commit/);
});

describe("pause", () => {
  test("lets no new try begin, until a resume lifts it", () => {
    expect(decideNextTry(working(signal("pause")), "security", 1, T0).ending).toMatchObject({ status: "interrupted" });
    expect(decideNextTry(working(signal("pause"), signal("resume", { when: "paused" })), "security", 1, T0).kind).toBe(
      "try",
    );
    expect(isPaused(working(signal("pause"), stop(1, 1, "stalled"), signal("resume")))).toBe(false);
  });

  test("is lifted by a resume, whose terms count", () => {
    const run = working(signal("pause"), signal("resume", { max_cost_usd: 9 }));
    expect([isPaused(run), run.plan.settings.maxCostUsd]).toEqual([false, 9]);
  });

  test("holds back a re-dispatch", () => {
    const interrupted = stop(1, 1, "interrupted", { resumeAfter: "2027-01-01T00:00:00.000Z" });
    const runs = [[interrupted], [interrupted, signal("pause")], [signal("pause"), interrupted]].map((steps) =>
      working(steps),
    );
    expect(runs.map(findRedispatchTime)).toEqual(["2027-01-01T00:00:00.000Z", null, null]);
  });
});

describe("steer", () => {
  test("is kept once however often it is sent, until the coder has heard it", () => {
    const twice = [signal("steer", "Use tabs."), signal("steer", { text: "Use tabs." })];
    expect(findUnreadGuidance(working(twice), "coder")).toHaveLength(1);
    expect(findUnreadGuidance(working(twice, turn(2, "coder", LGTM, { heard: 1 })), "coder")).toEqual([]);
  });

  test("is too late once the PR is open", () => {
    expect(judge(record(plan(), round(1), signal("steer", "Use tabs."), delivery()), 1).status).toBe("approved");
  });

  test("gets the coder another round before an approval, within the limits", () => {
    const after = (project) => judge(record(plan(project), round(1), signal("steer", "Use tabs.")), 1).status;
    expect([{}, { develop_max_rounds: 1 }, { develop_max_cost_usd: 3 }].map(after)).toEqual([
      "continue",
      "approved",
      "approved",
    ]);
  });
});

test("no signal with any argument stops or answers a working run, or stores what cannot be read back", () => {
  const keys = fc.constantFrom("answer", "text", "rounds", "max_rounds", "max_cost_usd", "models", "open_pr", "when");
  const argument = fc.oneof(
    fc.jsonValue(),
    fc.dictionary(keys, fc.oneof(fc.jsonValue(), fc.nat(9), fc.string()), { maxKeys: 2 }),
  );
  const signals = fc.array(fc.record({ name: fc.constantFrom(...SIGNALS), argument }), { maxLength: 6 });
  fc.assert(
    fc.property(signals, (sent) => {
      expect(getPhase(working(sent))).toBe("developing");
      const { steps } = stopped("max_rounds", ...sent);
      expect(steps.map((step) => stepSchema.parse(JSON.parse(JSON.stringify(step))))).toEqual(steps);
    }),
    SEED,
  );
});

test.each([
  ["round_01_turn_security_try_01.json", [round(1)], true],
  ["round_01_turn_security_try_01.json", [round(1), turn(2, "coder", LGTM)], false],
  ["round_01_commit_coder.json", [turn(1, "coder", LGTM)], true],
  ["round_01_commit_format.json", [round(1)], false],
  ["stop_01.json", [delivery()], true],
  ["stop_01.json", [decision(1, "resume")], false],
  ["decision_01.json", [stop(1, 1, "stalled")], true],
  ["decision_01.json", [stop(2, 1, "stalled")], false],
])("a half-written %s can be made again only if nothing rests on it (%#)", (name, steps, expected) => {
  expect(canBeRedone(name, record(plan(), steps).steps)).toBe(expected);
});

test("a command that is applied again, as after a lost worker, is accepted and adds nothing", () => {
  const resume = { id: "once", name: "resume", argument: { when: 1 } };
  const run = record(plan(), stop(1, 1, "infra_failed"), resume);
  expect(applySignal(run, resume, "")).toEqual({ steps: [] });
  expect(applySignal(run, { ...resume, id: "another" }, "")).toEqual({ ignored: expect.stringContaining("moved on") });
});
