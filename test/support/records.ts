// Run records built by hand, for the tests of the pure rules.

import { draftGate } from "../../src/checks/rules/check-set.js";
import { settleChecks, UNTRIED } from "../../src/checks/rules/settle-checks.js";
import { CHECK_NAMES, getCheckDefinition } from "../../src/config/rules/check-names.js";
import { resolveSettings } from "../../src/config/rules/resolve.js";
import { resolveTeam } from "../../src/config/rules/team.js";
import { parseHandoff } from "../../src/run/rules/handoff/parse.js";
import { PLAN_FORMAT, planSchema } from "../../src/run/rules/plan.js";
import { buildRecord } from "../../src/run/rules/record.js";
import { applySignal } from "../../src/run/rules/signals.js";
import { stepSchema } from "../../src/run/rules/steps.js";
import { parseStory } from "../../src/run/rules/story.js";

export const SEED = { seed: 20_261_225, numRuns: 300 };
const at = "2026-01-01T00:00:00.000Z";
/** When every step happened, unless it says otherwise. */
export const T0 = Date.parse(at);
const sha = (number) => String(number).padStart(40, "0");

export const layer = (kind, values) => ({ kind, source: `the ${kind}`, values });
export const MODELS = layer("host", { story_develop: { default_models: { claude: "opus", codex: "gpt" } } });

const NOTHING_DETECTED = { tools: [], setup: [], checks: {}, fallbacks: {}, notices: [] };
export const checkSet = (resolved, detected = {}) =>
  settleChecks(draftGate(resolved, { ...NOTHING_DETECTED, ...detected }).checks, UNTRIED).checks;

const BUILT_IN_OFF = Object.fromEntries(
  CHECK_NAMES.filter((name) => getCheckDefinition(name).runs === "built-in").map((name) => [name, "off"]),
);

export function plan(
  project = {},
  { story = "# Title\n\nBody\n\n## Acceptance criteria\n- works", ...overrides } = {},
) {
  const resolved = resolveSettings([
    layer("project", {
      develop_test_command: "make test",
      ...project,
      develop_check_states: { ...BUILT_IN_OFF, ...project.develop_check_states },
    }),
    MODELS,
  ]);
  return planSchema.parse({
    format: PLAN_FORMAT,
    kind: { name: "story", brief: null },
    taskId: "task",
    runId: "0123abcd",
    ordinal: 1,
    startedAt: at,
    repo: "/repo",
    branch: "title-0123abcd",

    lfs: false,
    submodules: [],
    instructions: [],
    prTemplate: null,
    sandbox: { kind: "bwrap" },
    forge: null,
    notices: [],
    story: parseStory(story, "story.md"),
    base: { branch: "main", sha: sha(0) },
    settings: resolved.settings,
    settingsSource: "the project",
    requestDigest: "",
    ...resolveTeam(resolved.settings),
    setup: { declared: false, commands: [] },
    checks: checkSet(resolved),
    ...overrides,
  });
}

/** A `signal(…)` among the steps is applied to those before it, as the workflow would. */
export function record(thePlan, ...given) {
  const steps = [];
  for (const [index, step] of given.flat(3).entries()) {
    const effect =
      step.name &&
      !step.kind &&
      applySignal(buildRecord(thePlan, steps), { id: `${index}`, ...step }, new Date(step.at ?? at).toISOString());
    steps.push(...(effect ? (effect.steps ?? []) : [{ at, ...step }]).map((each) => stepSchema.parse(each)));
  }
  return buildRecord(thePlan, steps);
}
export const signal = (name, argument = undefined, more = {}) => ({ name, argument, ...more });

export const turn = (round, role, outcome, overrides = {}) => ({
  kind: "turn",
  round,
  role,
  try: 1,
  epoch: 0,
  tool: role === "correctness" ? "codex" : "claude",
  model: role === "correctness" ? "gpt" : "opus",
  heard: 0,
  waited: null,
  seconds: 1,
  sessionId: `${role}-session`,
  costUsd: 1,
  outcome: typeof outcome === "string" ? { kind: "done", handoff: parseHandoff(outcome).handoff } : outcome,
  ...overrides,
});
export const commit = (round, changed = true) => ({
  kind: "commit",
  round,
  by: "coder",
  sha: sha(round),
  changed,
  notices: [],
});
export const check = (round, name, outcome = "passed", more = {}) => ({
  kind: "check",
  round,
  name,
  commit: sha(round),
  outcome,
  exitCode: 0,
  seconds: 1,
  tail: "",
  tree: sha(round),
  ...more,
});
export const stop = (number, round, status, overrides = {}) => ({
  kind: "stop",
  number,
  round,
  status,
  summary: "Why.",
  ...overrides,
});
export const decision = (number, choice) => ({ kind: "decision", number, choice });
export const delivery = (pr = { url: "https://forge.test/pr/1", number: 1, adopted: false }) => ({
  kind: "delivery",
  number: 1,
  pr,
  notices: [],
});

export const MAP = "## Criteria map\n- id: AC-1\n  evidence: a.ts\n  test: a.test.ts::works\n  verdict: met\n";
export const LGTM = `## Status: LGTM\n## Summary\nFine.\n${MAP}`;

export function review(...findings) {
  const entries = findings.map((finding) =>
    Object.entries({ finding_id: "", severity: "major", status: "open", rationale: "Wrong.", ...finding }),
  );
  return `## Status: FINDINGS\n## Findings\n${entries.map((entry) => `- ${entry.map((pair) => pair.join(": ")).join("\n  ")}\n`).join("")}${MAP}`;
}

/** A whole round of the standard panel. */
export const round = (
  number,
  { coder = LGTM, test = "passed", correctness = LGTM, security = LGTM, changed = true } = {},
) => [
  turn(number, "coder", coder),
  commit(number, changed),
  check(number, "test", test),
  turn(number, "correctness", correctness),
  turn(number, "security", security),
];
