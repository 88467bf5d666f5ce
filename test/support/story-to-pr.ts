// The main job, end to end, for each sandbox to pass: two rounds with both real CLIs, ending in a PR on a real Gitea.
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { demoAnswers } from "../../examples/demo/answers.js";
import { ROOT } from "./programs.js";
import { KEYS, MODELS, readJson } from "./world.js";

function exampleRepo(world) {
  const repo = world.folder("example");
  cpSync(join(ROOT, "examples/demo/repo"), repo, { recursive: true });
  world.git(repo, "init");
  world.commit(repo, {});
  return repo;
}

const EXAMPLE_STORY = join(ROOT, "examples/demo/story.md");

export async function expectStoryToReachPr(world, gitea, args, sandbox) {
  const repo = exampleRepo(world);
  const hosted = await gitea.host(world, repo);
  world.script(demoAnswers);

  const { exitCode, json, stderr } = await world.run(EXAMPLE_STORY, repo, args);

  expect(exitCode, stderr).toBe(0);
  expect(stderr).toContain(`sandbox   ${sandbox}`);
  expect(stderr).toMatch(/round 1: check test failed[\s\S]*round 2: check test passed/);
  const [pr, another] = await hosted.pulls();
  expect(another).toBeUndefined();
  expect(json).toMatchObject({
    status: "succeeded",
    develop_status: "approved",
    rounds: 2,
    pr_url: pr.html_url,
    branch: pr.head.ref,
  });
  expect(pr).toMatchObject({
    state: "open",
    title: "Make slugs safe for URLs",
    base: { ref: "main" },
    head: { sha: json.commits[1] },
  });
  expect(world.git(repo, "show", `${json.branch}:src/slugify.js`)).toContain('normalize("NFD")');
  expect(world.git(repo, "diff", "--name-only", `main..${json.branch}`)).toBe("src/slugify.js\ntest/slugify.test.js");

  const turns = (role) => world.model.turns.filter((turn) => turn.role === role);
  for (const [role, tool, key] of [
    ["coder", "claude", KEYS.ANTHROPIC_API_KEY],
    ["correctness", "codex", KEYS.OPENAI_API_KEY],
    ["security", "claude", KEYS.ANTHROPIC_API_KEY],
  ]) {
    const [first] = turns(role);
    expect(turns(role)).toMatchObject([
      { round: 1, tool, key, model: MODELS[tool], resumed: false },
      { round: 2, tool, key, model: MODELS[tool], resumed: true, session: first.session },
    ]);
  }
  expect(turns("coder")[1].prompt).toMatch(/ready-set-go-[\s\S]*correctness\/f-001/);

  expect(readdirSync(join(json.run_dir, "handoff"))).toEqual(
    ["01", "02"].flatMap((round) =>
      ["coder_done", "review_correctness", "review_security"].map((who) => `round_${round}_${who}.md`),
    ),
  );
  expect(readJson(json.run_dir, "state.json")).toMatchObject({
    status: "approved",
    rounds: 2,
    sandbox: { kind: sandbox },
    checkpoint: { head_sha: pr.head.sha },
  });
  expect(readFileSync(join(json.run_dir, "conversation.md"), "utf8")).toMatch(
    /## Round 1[\s\S]*AC-2 is not met[\s\S]*## Round 2[\s\S]*approved/,
  );
  const {
    develop_status,
    branch,
    workflow_id,
    run_dir,
    cost_usd,
    turns_of_unknown_cost,
    cost_is_estimate,
    cost_is_list_price_equivalent,
    blocked_hosts,
    evidence,
    ...result
  } = json;
  expect(evidence.criteria.map(({ verdict }) => verdict)).toEqual(["met", "met"]);
  expect([readJson(dirname(run_dir), "result.json"), blocked_hosts]).toEqual([result, []]);
  expect(existsSync(join(world.env.STORY_DEVELOP_HOME, "credentials", `${json.task_id}.json`))).toBe(false);
  return { json, pr };
}
