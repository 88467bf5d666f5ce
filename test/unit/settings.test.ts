import { describe, expect, test } from "vitest";
import { BRIEF_REVIEW } from "../../src/brief-review/rules/brief.js";
import { resolveSettings } from "../../src/config/rules/resolve.js";
import { reviewerName } from "../../src/config/rules/shapes.js";
import { settingsSchema } from "../../src/config/rules/table.js";
import { resolveTeam } from "../../src/config/rules/team.js";
import { CODER } from "../../src/engines/rules/agents.js";
import { JUDGE } from "../../src/evals/rules/matching.js";
import { parseYamlMapping } from "../../src/lib/documents.js";
import { TRIAGE } from "../../src/pull-requests/rules/triage.js";
import { GATE } from "../../src/run/rules/ledger.js";
import { checkSet, layer, MODELS } from "../support/records.js";

const settingsOf = (...layers) => resolveSettings(layers).settings;
const teamOf = (...layers) => resolveTeam(settingsOf(...layers, MODELS));
const checksOf = (...layers) =>
  checkSet(resolveSettings(layers)).flatMap(({ name, commands, required }) =>
    commands.map(({ line }) => `${name}${required ? "!" : "?"} ${line}`),
  );

test("the task beats the project, which beats flags, which beat the host", () => {
  const layers = [
    layer("host", { story_develop: { max_rounds: 4 } }),
    layer("flags", { "--max-rounds": "3" }),
    layer("project", { develop_max_rounds: 2 }),
    layer("task", { develop_max_rounds: 1 }),
  ];
  expect([4, 3, 2, 1, 0].map((count) => settingsOf(...layers.slice(0, count)).maxRounds)).toEqual([1, 2, 3, 4, 5]);
});

test("the coder's model falls through every layer, and then is its CLI's default", () => {
  const layers = [
    MODELS,
    layer("flags", { "--model": { claude: "d" } }),
    layer("flags", { "--coder-model": "c" }),
    layer("project", { develop_coder: { model: "b" } }),
    layer("task", { develop_model: "a" }),
  ];
  expect([5, 4, 3, 2, 1].map((count) => resolveTeam(settingsOf(...layers.slice(0, count))).coder.model)).toEqual([
    "a",
    "b",
    "c",
    "d",
    "opus",
  ]);
  expect(resolveTeam(settingsOf()).coder.model).toBe("default");
});

test("the standard panel is correctness on codex and security on claude", () => {
  expect(teamOf().panel).toMatchObject([
    { role: "correctness", tool: "codex", model: "gpt", effort: null, threshold: "major", focus: null },
    { role: "security", tool: "claude", model: "opus", effort: "xhigh", threshold: "minor", focus: null },
  ]);
});

test("a pool entry changes a persona or adds a reviewer, and being in the pool selects nobody", () => {
  const develop_reviewers = [
    { name: "security", block_threshold: "critical" },
    { name: "docs", tool: "codex", system_prompt: "Read the docs." },
    { name: "unused" },
  ];
  expect(
    teamOf(layer("project", { develop_reviewers, develop_default_reviewers: ["security", "docs"] })).panel,
  ).toMatchObject([
    { role: "security", threshold: "critical", effort: "xhigh" },
    { role: "docs", tool: "codex", threshold: "major", focus: "Read the docs." },
  ]);
});

test("--only-tool moves every role, and drops a model that was named for the other vendor", () => {
  const { coder, panel } = teamOf(
    layer("flags", { "--only-tool": "claude" }),
    layer("project", { develop_coder: { tool: "codex", model: "gpt-x" } }),
  );
  expect([coder, ...panel].map(({ tool, model }) => `${tool} ${model}`)).toEqual([
    "claude opus",
    "claude opus",
    "claude opus",
  ]);
});

describe("the check-set", () => {
  const commands = { lint: "l", test: "t", sast: "s", coverage: "c" };
  test("takes each check's state from the profile", () => {
    const under = (profile) =>
      checksOf(layer("project", { develop_check_commands: commands, develop_review_profile: profile }));
    expect(["minimal", "standard", "thorough"].map(under)).toEqual([
      ["lint! l", "test! t"],
      ["lint! l", "test! t", "sast? s"],
      ["lint! l", "test! t", "sast! s", "coverage! c"],
    ]);
  });

  test("merges commands and states by key", () => {
    const task = layer("task", {
      develop_check_commands: { lint: "mine" },
      develop_check_states: { sast: "off", coverage: "informational" },
    });
    expect(checksOf(task, layer("project", { develop_check_commands: commands }))).toEqual([
      "lint! mine",
      "test! t",
      "coverage? c",
    ]);
  });

  test("takes the test command from the stronger layer, however each spells it", () => {
    expect(
      checksOf(
        layer("project", { develop_check_commands: { test: "project" } }),
        layer("flags", { "--test-command": "flag" }),
      ),
    ).toEqual(["test! project"]);
    expect(
      checksOf(
        layer("task", { develop_test_command: "task" }),
        layer("project", { develop_check_commands: { test: "project" } }),
      ),
    ).toEqual(["test! task"]);
  });

  test("drops the test check when the test gate is off, unless it has a state", () => {
    const off = { develop_test_command: "t", develop_test_gate: false };
    expect([
      checksOf(layer("task", off)),
      checksOf(layer("task", { ...off, develop_check_states: { test: "required" } })),
    ]).toEqual([[], ["test! t"]]);
  });
});

test("values are read as people type them", () => {
  const yaml =
    'develop_max_rounds: "7"\ndevelop_max_cost_usd: $12.50\ndevelop_pr_draft: Yes\ndevelop_pr_labels: a, b\ndevelop_review_profile: Thorough\ndevelop_image:\ndevelop_check_commands:\n\ttest: true\n';
  expect(settingsOf(layer("project", parseYamlMapping(yaml, "file")))).toMatchObject({
    maxRounds: 7,
    maxCostUsd: 12.5,
    prDraft: true,
    prLabels: ["a", "b"],
    profile: "thorough",
    image: null,
    checkCommands: { test: "true" },
  });
});

test.each([
  [{ develop_max_rounds: 2.5 }, "develop_max_rounds in the project is 2.5. It must be a whole number from 1 to 500."],
  [{ develop_max_cost_usd: "1,000" }, 'develop_max_cost_usd in the project is "1,000". It must be a number above 0'],
  [
    { develop_coder: { effort: "huge" } },
    'develop_coder.effort in the project is "huge". It must be one of low, medium, high, xhigh, max.',
  ],
  [{ develop_coder: "codex" }, "It must be a mapping of tool, model, effort."],
  [{ develop_coder: { modle: "x" } }, "Did you mean develop_coder.model?"],
  [
    { develop_check_states: { lint: "maybe" } },
    'develop_check_states.lint in the project is "maybe". It must be one of required, informational, off.',
  ],
  [{ develop_check_commands: { tests: "x" } }, "keys are among format, regenerate, lint, typecheck, test"],
  [{ develop_reviewers: [{ name: "coder" }] }, 'develop_reviewers.0.name in the project is "coder"'],
  [{ develop_reviewers: [{ name: "judge" }] }, 'develop_reviewers.0.name in the project is "judge"'],
  [{ develop_branch_prefix: "../x" }, "the start of a git branch name"],
  [{ develop_commit_message: "{story}" }, "only placeholders are"],
  [{ develop_max_cost: 5 }, "Did you mean develop_max_cost_usd?"],
  [{ "develop-max-rounds": 5 }, "Did you mean develop_max_rounds?"],
  [{ develop_env: { GITHUB_TOKEN: "x" } }, "develop_env.GITHUB_TOKEN in the project"],
  [{ develop_generated_paths: ["../up"] }, "inside the repo"],
  [{ develop_services: { db: { image: "postgres" } } }, "develop_services"],
  [{ max_rounds: 5 }, "Did you mean develop_max_rounds?"],
])("%j is refused with its key, its source and what is allowed", (values, message) => {
  expect(() => settingsOf(layer("project", values))).toThrow(message);
});

test("an unknown profile means the strongest where the host says so", () => {
  const { settings, notices } = resolveSettings([
    layer("task", { develop_review_profile: "paranoid" }),
    layer("host", { story_develop: { unknown_profile: "strongest" } }),
  ]);
  expect([settings.profile, notices.length]).toEqual(["thorough", 1]);
});

test("metadata that is not ours is left alone, and an unknown develop_ key is mentioned", () => {
  expect(
    resolveSettings([
      layer("task", {
        title: "x",
        priority: "high",
        develop_branch: "x",
        develop_status: "approved",
        develop_zzz_unknown: 1,
      }),
    ]).notices,
  ).toEqual([expect.stringContaining("develop_zzz_unknown")]);
});

test("resolved settings survive being stored, and a run from before a setting existed gets its default", () => {
  const settings = settingsOf(
    layer("project", { develop_max_cost_usd: 5, develop_check_states: { lint: "off" } }),
    MODELS,
  );
  expect(settingsSchema.parse(JSON.parse(JSON.stringify(settings)))).toEqual(settings);
  expect(settingsSchema.parse({})).toEqual(settingsOf());
});

test.each([CODER, GATE, TRIAGE, JUDGE, BRIEF_REVIEW, "external"])("no reviewer can be named %s", (name) => {
  expect(reviewerName.safeParse(name).error?.issues[0].message).toContain(
    'other than "coder", "gate", "triage", "judge", "brief-review" and "external"',
  );
  expect(reviewerName.parse(`${name}-2`)).toBe(`${name}-2`);
});
