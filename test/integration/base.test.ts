// Only what the change broke blocks: the checks on the base commit, and each test against the base's.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { serve } from "../support/http.js";
import { createWorld } from "../support/in-process/world.js";
import { ONE_REVIEWER, prompted } from "../support/operator.js";
import { hostToolchains, lacks } from "../support/programs.js";
import { approving, coderDone, findings, lgtm, write } from "../support/script.js";
import { readJson } from "../support/world.js";

const json = JSON.stringify;
const GATE_ONLY = ["--review-profile", "minimal"];
const nodeTests = (...bodies) => `const test = require("node:test");\n${bodies.join("\n")}\n`;
const [passing, failing] = [
  (name) => `test("${name}", () => {});`,
  (name) => `test("${name}", () => { throw new Error("no"); });`,
];

describe.skipIf(lacks("bwrap", "temporal"))("a base that is not green", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld({ redBase: "ask" });
    Object.assign(world.env, hostToolchains(world));
  });
  afterAll(() => world.close());

  const coding = (...rounds) =>
    world.script(({ role, round }) => (role === "coder" ? `${rounds[round - 1]}\n${coderDone()}` : lgtm()));
  const testStep = ({ run_dir }, round = 1) => readJson(run_dir, `steps/round_0${round}_check_test.json`);
  const prText = ({ artifacts }) => readFileSync(artifacts.pr_text, "utf8");
  const withSuite = (...bodies) =>
    world.repo({ "package.json": json({ scripts: { test: "node --test" } }), "a.test.js": nodeTests(...bodies) });

  test("a failing test that the story is about has to pass", async () => {
    const repo = withSuite(failing("rounds half up"), passing("a"), passing("b"));
    coding("touch greeting.txt");
    const story = world.story('# Round properly\n\nThe test "rounds half up" fails.\n');
    const run = await world.run(story, repo, [...GATE_ONLY, "--max-rounds", "1"]);
    expect([run.json.develop_status, testStep(run.json).testResults.failing]).toEqual([
      "max_rounds",
      ["a.test.js > rounds half up"],
    ]);
  });

  test("tests that an early exit keeps from running have not passed, and a deleted one is left to integrity", async () => {
    const repo = withSuite('test("first", () => require("./lib"));', passing("second"));
    world.commit(repo, { "lib.js": "" });
    coding("echo 'process.exit(0)' > lib.js", `echo > lib.js; ${write({ "a.test.js": nodeTests(passing("first")) })}`);
    const run = await world.run(world.story(), repo, [...GATE_ONLY, "--max-rounds", "2"]);
    expect(testStep(run.json)).toMatchObject({
      outcome: "failed",
      testResults: { unreached: expect.arrayContaining(["a.test.js > second"]) },
    });
    expect(testStep(run.json, 2).outcome).toBe("passed");
  });

  test("a test that fails once is flaky: the PR says so, and the coder is not sent it", async () => {
    let asked = 0;
    const server = await serve((_, response) => response.end(String(++asked)));
    const repo = withSuite(
      `test("slow", async () => require("assert").notEqual(await (await fetch("${server.url}")).text(), "2"));`,
      passing("a"),
    );
    coding("touch greeting.txt");
    const run = await world.run(world.story(), repo, [...GATE_ONLY, "--allow-host", `127.0.0.1:${server.port}`]);
    await server.close();
    expect([run.json.develop_status, prompted(world), asked], run.stderr).toEqual(["approved", ["coder 1"], 3]);
    expect(prText(run.json)).toMatch(/### Tests flaky: failed, then passed on a rerun \(1\)\s+- `a.test.js > slow`/);
  });

  test("a reviewer is paid again only for a new commit or a new answer", async () => {
    const answer = [{ finding_id: "security/f-001", status: "disputed", coder_response: "It is right." }];
    world.script(({ role, round }) =>
      role === "coder"
        ? `touch a\n${coderDone(`Round ${round}.`, round > 2 ? answer : [])}`
        : findings(round > 1 ? { finding_id: "f-001" } : {}),
    );
    const run = await world.run(world.story(), withSuite(passing("a")), ONE_REVIEWER);
    await world.cli(["resume", run.json.run_id]);
    expect(prompted(world)).toEqual([
      "coder 1",
      "security 1",
      "coder 2",
      "coder 3",
      "security 3",
      "coder 4",
      "coder 5",
    ]);
  });

  test.each([
    [
      "mostly fails",
      () => withSuite(failing("a"), failing("b"), passing("c")),
      /"npm run test", fails 2 of its 3 tests on the base/,
    ],
    [
      "cannot start",
      () => world.repo({ Makefile: "test:\n\tno-such-runner\n", "a.c": "" }),
      /no-such-runner is not installed.*Install no-such-runner/,
    ],
    [
      "is missing",
      () => world.repo({ "src/App.java": "class App {}" }),
      /No way to build or test.*develop_test_command/,
    ],
  ])("a suite that %s is refused for free, and the dry run says the same", async (_, makeRepo, message) => {
    world.script(approving());
    const [story, repo] = [world.story(), makeRepo()];
    for (const flags of [["--dry-run"], []])
      expect(await world.run(story, repo, flags)).toMatchObject({
        exitCode: 20,
        stderr: expect.stringMatching(message),
      });
    expect(world.model.turns).toEqual([]);
  });

  test("a red base with no result for each test is a question, and resume has the coder make it pass", async () => {
    coding("touch mended");
    const run = await world.run(world.story(), world.repo(), [
      ...GATE_ONLY,
      "--test-command",
      "echo SO-RED; test -e mended",
    ]);
    expect([run.exitCode, run.json.develop_status, world.model.turns]).toEqual([1, "needs_decision", []]);
    expect(run.json.escalation.brief.questions).toMatchObject([
      { question: expect.stringMatching(/fails, with no result for each test[\s\S]*SO-RED/) },
    ]);
    expect((await world.json(["resume", run.json.run_id])).json.develop_status).toBe("approved");
  });

  test("a make target whose tool is missing gives way to the project's own, and a check that it lacks is listed", async () => {
    const repo = world.repo({
      "go.mod": "module a\n\ngo 1.21\n",
      "a.go": "package a\n",
      Makefile: "lint:\n\tno-such-linter run\n",
    });
    world.script(approving());
    const run = await world.run(world.story(), repo, ONE_REVIEWER);
    expect(run.json.develop_status, run.stderr).toBe("approved");
    expect(run.stderr).toMatch(
      /lint uses the project's own tools: "make lint" cannot run, because no-such-linter[\s\S]*Check typecheck: not in this project/,
    );
    expect(prText(run.json)).toMatch(/\| typecheck \| \| not in this project \|[\s\S]*lint: `go vet/);
  });
});
