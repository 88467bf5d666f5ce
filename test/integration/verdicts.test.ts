// Each verdict, reached by the workflow; and the settings that lead to them.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createWorld } from "../support/in-process/world.js";
import { lacks } from "../support/programs.js";
import { approving, coderDone, findings, lgtm } from "../support/script.js";
import { STORY, writeFiles } from "../support/world.js";

describe.skipIf(lacks("bwrap", "temporal"))("how a run ends", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld();
  });
  afterAll(() => world.close());

  const roles = () => world.model.turns.map(({ role, round }) => `${role} ${round}`);
  const run = (args = [], files = {}) =>
    world.run(world.story(), world.repo(files), ["--reviewer", "security", ...args]);
  function config(text) {
    const path = `${world.folder("config")}.toml`;
    writeFiles("/", { [path]: text });
    return ["--config", path];
  }

  /** The reviewer raises one finding and upholds it; from round 2 the coder gives this answer. */
  function arguing(answer, upheld = {}) {
    world.script(({ role, round }) => {
      if (role === "coder")
        return `touch ${round}\n${coderDone("Done.", round > 1 ? [{ finding_id: "security/f-001", ...answer }] : [])}`;
      return findings(round === 1 ? {} : { finding_id: "f-001", ...upheld });
    });
  }

  test.each([
    ["max_rounds", 2, { status: "fixed" }, ["--max-rounds", "2"]],
    ["stalled", 3, { status: "fixed" }, []],
    ["disputed", 3, { status: "disputed", coder_response: "It is right." }, []],
  ])("%s", async (status, rounds, answer, args) => {
    arguing(answer);
    expect(await run(args)).toMatchObject({
      exitCode: 1,
      json: {
        develop_status: status,
        rounds,
        escalation: { reason: status, summary: expect.stringContaining("security/f-001") },
      },
    });
  });

  test("needs_decision, with the question; then approved after a resume", async () => {
    arguing(
      { status: "needs-decision", decision_question: "Formal or casual?", decision_options: "Formal; casual" },
      { decision_verdict: "concede" },
    );
    const { json, stderr } = await run();
    expect(json).toMatchObject({
      develop_status: "needs_decision",
      rounds: 2,
      escalation: { brief: { questions: [{ finding: "security/f-001", question: "Formal or casual?" }] } },
    });
    expect(stderr).toContain("security/f-001: Formal or casual?\n  Options: Formal; casual");

    world.script(approving());
    expect(await world.json(["resume", json.run_id])).toMatchObject({
      exitCode: 0,
      json: { develop_status: "approved", rounds: 3 },
    });
  });

  test("cost_exceeded, counting codex at the operator's prices, before the next turn starts", async () => {
    world.script(approving());
    const prices = config('[story_develop.prices."our-model"]\ninput = 1000\noutput = 0\n');
    const args = ["--only-tool", "codex", "--model", "codex=our-model", "--max-cost-usd", "1.50"];
    expect(await run([...args, ...prices])).toMatchObject({
      exitCode: 1,
      json: { develop_status: "cost_exceeded", cost_usd: expect.closeTo(2) },
    });
    expect(roles()).toEqual(["coder 1"]);
  });

  test("develop_review_on_red: false keeps the panel for a green gate, which then sees the whole change", async () => {
    world.script(({ role, round }) => (role === "coder" ? `echo ADDED-${round} > ${round}\n${coderDone()}` : lgtm()));
    const { json } = await run([], {
      ".story-develop.yml": "develop_review_on_red: false\ndevelop_test_command: test -e 2\n",
    });
    expect([json.develop_status, roles()]).toEqual(["approved", ["coder 1", "coder 2", "security 2"]]);
    expect(world.model.turns[2].prompt).toMatch(/\+ADDED-1[\s\S]*\+ADDED-2/);
    expect(world.model.turns[2].prompt).not.toContain("re-review");
  });

  test("the thorough panel is five personas, each with its engine and its own focus", async () => {
    world.script(approving());
    expect((await world.run(world.story(), world.repo(), ["--review-profile", "thorough"])).exitCode).toBe(0);
    const reviews = world.model.turns.slice(1);
    expect(reviews.map(({ role, tool }) => `${role} ${tool}`).sort()).toEqual([
      "architecture codex",
      "correctness codex",
      "dependency-hygiene claude",
      "security claude",
      "test-quality codex",
    ]);
    expect(new Set(reviews.map(({ prompt }) => /## Your focus\n\n(.+)/.exec(prompt)[1])).size).toBe(5);
  });

  test("config prints each value with its layer, from a lithos-loom host file too", async () => {
    const host = config(`
[orchestrator]
agent_id = "loom"
max_concurrency = 2
[projects.app]
repo = "/srv/app"
[[routes]]
name = "develop"
match.tags = ["trigger:story-develop"]
[story_develop]
default_review_profile = "thorough"
unknown_profile = "halt"
[story_develop.default_models]
claude = "opus"
codex = "gpt-5.5"
[github_watcher]
enabled = true
`);
    const repo = world.repo({
      ".story-develop.yml": "develop_max_rounds: 8\ndevelop_image: acme/dev\n",
      "go.mod": "",
      "a.go": "",
    });
    const args = [
      "config",
      world.story(`---\ndevelop_max_rounds: 2\n---\n${STORY}`),
      "--repo",
      repo,
      "--model",
      "claude=sonnet",
      ...host,
    ];
    const { exitCode, stdout } = await world.cli(args);
    expect(exitCode).toBe(0);
    for (const line of [
      /^develop_max_rounds +2 +task: .*\.md$/m,
      /^develop_image +acme\/dev +project: .story-develop.yml of the base commit$/m,
      /^story_develop.default_models.claude +sonnet +flags: the command line$/m,
      /^story_develop.default_models.codex +gpt-5.5 +host: .*\.toml$/m,
      /^develop_check_retries +0 +default$/m,
      /^test-quality +codex +gpt-5.5 +default effort +blocks from minor$/m,
      /^lint +required +detected +go vet \.\/\.\.\.$/m,
    ]) {
      expect(stdout).toMatch(line);
    }
    expect((await world.json(args)).json.settings.develop_review_profile).toEqual({
      value: "thorough",
      layer: "host",
      source: host[1],
    });

    const [, reviewers] = config('[[reviewers]]\nname = "docs"\nblock_threshold = "minor"\n');
    expect((await world.json([...args, "--develop-config", reviewers])).json.panel).toMatchObject([
      { role: "docs", threshold: "minor", model: "sonnet" },
    ]);

    const unknown = await world.cli([
      "config",
      "--repo",
      world.repo({ ".story-develop.yml": "develop_default_reviewers: [secruity]\n" }),
    ]);
    expect([unknown.exitCode, unknown.stderr]).toEqual([
      20,
      expect.stringMatching(
        /develop_default_reviewers in .story-develop.yml of the base commit names "secruity".*Choose from correctness, security/,
      ),
    ]);
  });
});
