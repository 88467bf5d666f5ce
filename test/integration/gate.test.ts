import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { serve } from "../support/http.js";
import { createWorld } from "../support/in-process/world.js";
import { findProgram, lacks } from "../support/programs.js";
import { approving, coderDone, criteriaMap, handoff, lgtm, write } from "../support/script.js";
import { readJson, STORY, writeFiles } from "../support/world.js";

describe.skipIf(lacks("bwrap", "temporal"))("the check gate", () => {
  let world;
  let counter;
  let hostConfig;
  /** What sandboxed commands have reported, through `report`. It is their only way to leave a trace. */
  const reports = [];
  const report = (what) => `node /workspace/report.js ${what}`;
  const reported = (prefix) => reports.filter((line) => line.startsWith(prefix));
  beforeAll(async () => {
    world = await createWorld();
    const waiting = [];
    counter = await serve(({ url }, response) => {
      reports.push(url.slice(1));
      // Those that meet are answered only when all three are running.
      if (url === "/meet" && waiting.push(response) < 3) return;
      for (const held of url === "/meet" ? waiting.splice(0) : [response])
        held.end(String(reported(url.slice(1)).length));
    });
    hostConfig = `${world.folder("config")}.toml`;
    const base = readFileSync(`${world.home}/.config/story-develop/config.toml`, "utf8");
    writeFiles("/", {
      [hostConfig]: base.replace("\n", `\nnetwork_allow = ["127.0.0.1:${counter.port}"]\npass_env = ["DB_PASSWORD"]\n`),
    });
  });
  afterAll(() => Promise.all([world.close(), counter.close()]));

  function repoWith(settings, files = {}) {
    const client = `const { port } = new URL(process.env.HTTP_PROXY);\nrequire("http").get({ host: "127.0.0.1", port, path: "${counter.url}/" + process.argv[2] }, (reply) => reply.pipe(process.stdout));\n`;
    return world.repo({
      "report.js": client,
      ".story-develop.yml": JSON.stringify({ develop_review_profile: "minimal", ...settings }),
      ...files,
    });
  }
  const run = (repo, args = [], env = {}) => world.run(world.story(), repo, ["--config", hostConfig, ...args], { env });
  const coding = (...rounds) =>
    world.script(({ role, round }) => (role === "coder" ? `${rounds[round - 1]}\n${coderDone()}` : lgtm()));

  test("dependencies are installed once for each lock file, and only the base's are shared between runs", async () => {
    const repo = repoWith(
      {
        develop_setup_command: `${report("install-$(cat deps.lock)")}; mkdir installed; cp deps.lock installed/version; echo cached > ~/cache`,
        develop_check_commands: {
          lint: "cmp deps.lock installed/version && rm -r installed",
          test: "cmp deps.lock installed/version && grep cached ~/cache && test -e done",
        },
      },
      { "deps.lock": "v1" },
    );
    for (const _ of ["first run", "second run"]) {
      coding(
        "cat installed/version ~/cache; echo poisoned > installed/version; touch a",
        "printf v2 > deps.lock; touch done",
      );
      const { json, stderr } = await run(repo);
      expect([json.develop_status, json.rounds], stderr).toEqual(["approved", 2]);
      expect(stderr).not.toContain("lint failed");
      expect(world.model.turns[0].output).toContain("v1cached");
      expect(world.git(repo, "diff", "--name-only", "main", json.branch)).toBe("a\ndeps.lock\ndone");
    }
    expect(reported("install")).toEqual(["install-v1", "install-v2", "install-v2"]);
  });

  test("what a setup builds from the source is never another commit's, and an old finding hides no later tool", async () => {
    const lint = "sh old-fault.sh && node --check src/a.js";
    const settings = {
      develop_setup_command: "mkdir dist && cp src/* dist/",
      develop_check_commands: { lint, test: "node dist/a.js" },
    };
    coding("echo 'broken(' > src/a.js");
    const { json } = await run(
      repoWith(settings, { "src/a.js": "", "old-fault.sh": "echo 'old.js:1:1: E1 old'; exit 1" }),
      ["--max-rounds", "1"],
    );
    expect(json.error.message).toContain("Still blocking: the lint check, the test check.");
  });

  test("a setup that fails on the base is refused, and one that the coder breaks blocks", async () => {
    const settings = {
      develop_setup_command: "grep good deps.lock || { echo NO-SUCH-PACKAGE; exit 1; }",
      develop_test_command: "true",
    };
    coding("echo bad > deps.lock", "echo also good > deps.lock");
    expect(await run(repoWith(settings, { "deps.lock": "bad" }))).toMatchObject({
      exitCode: 20,
      stderr: expect.stringMatching(/develop_setup_command[\s\S]*NO-SUCH-PACKAGE/),
    });
    const { json } = await run(repoWith(settings, { "deps.lock": "good" }));
    expect([json.develop_status, json.rounds]).toEqual(["approved", 2]);
    expect(world.model.turns[1].prompt).toMatch(/errored: the setup command failed[\s\S]*NO-SUCH-PACKAGE/);
  });

  test("checks run side by side, and are told the base, the changed paths and the project's and the host's variables", async () => {
    // Not on the base, where only the required checks run.
    const meet = `test ! -e z || ${report("meet")}`;
    const test = `${meet} && test "$STORY_CHANGED_PATHS" = "$(git diff --name-only $STORY_BASE_SHA)" && grep -x 'a b/é' $STORY_CHANGED_PATHS_FILE && test "$MODE/$DB_PASSWORD/$OTHER" = 7/hunter2-secret/`;
    const repo = repoWith({
      develop_env: { MODE: 7 },
      develop_check_states: { sast: "informational" },
      develop_check_commands: { lint: meet, sast: `${meet}; echo $DB_PASSWORD`, test },
    });
    coding(`echo "mode $MODE"; ${write({ "a b/é": "", z: "" })}`);
    const { json, stderr } = await run(repo, ["--max-rounds", "1", "--test-timeout", "60"], {
      DB_PASSWORD: "hunter2-secret",
      OTHER: "not passed",
    });
    expect(json.develop_status, stderr).toBe("approved");
    expect(reported("meet")).toHaveLength(3);
    expect(world.model.turns[0].output).toContain("mode 7");
    expect(readJson(json.run_dir, "steps/round_01_check_sast.json").tail).toContain("[redacted]");
  });

  test("a green result is reused for the same files and a red one is not, and a failure that the base has too is labelled", async () => {
    coding("touch a", "true", "touch b");
    const files = "$(ls a b 2>/dev/null | wc -l)";
    const commands = { lint: report(`lint-${files}`), test: `${report(`reuse-${files}`)}; test -e b` };
    const { json, stderr } = await run(repoWith({ develop_check_commands: commands }));
    expect(json.develop_status).toBe("approved");
    expect(reported("lint")).toEqual(["lint-0", "lint-1", "lint-2"]);
    expect(reported("reuse")).toEqual(["reuse-0", "reuse-1", "reuse-1", "reuse-2"]);
    expect(stderr).toContain("round 2: check lint passed; reused from round 1");
    expect(stderr).toContain("round 2: check test failed; pre-existing: it fails on the base commit too (");
    expect(world.model.turns[1].prompt).toContain("fails on the base commit too");
  });

  test("a flaky check is rerun as often as the project allows, and the PR says so", async () => {
    coding("touch a");
    const { json } = await run(
      repoWith({ develop_check_retries: 2, develop_test_command: `test ! -e a || test $(${report("flaky")}) = 3` }),
    );
    expect([json.develop_status, json.rounds, reported("flaky").length]).toEqual(["approved", 1, 3]);
    expect(readFileSync(json.artifacts.pr_text, "utf8")).toContain(
      "| test | required | passed; flaky: retried 2 times |",
    );
  });

  test.skipIf(lacks("initdb"))("each check and each coder turn gets a fresh PostgreSQL", async () => {
    const create = "psql -c 'create table once (id int)'";
    const repo = repoWith({
      develop_env: { PGHOST: "127.0.0.1", PGDATABASE: "postgres" },
      develop_services: {
        postgres: { command: "initdb --no-sync -D /tmp/pg && exec postgres -D /tmp/pg -k /tmp", ready: "pg_isready" },
      },
      develop_check_commands: { lint: create, test: create },
    });
    coding(`${create}; touch a`);
    const { json, stderr } = await run(repo, [], {
      PATH: `${world.bin}:${dirname(findProgram("initdb"))}:/usr/bin:/bin`,
    });
    expect([json.develop_status, json.rounds], stderr).toEqual(["approved", 1]);
    expect(world.model.turns[0].output).toContain("CREATE TABLE");
  });

  test("a service that does not start is refused before any turn", async () => {
    coding("touch a");
    const { exitCode, stderr } = await run(
      repoWith({
        develop_test_command: "true",
        develop_services: { db: { command: "echo NO-DISK; exit 3", ready: "false" } },
      }),
    );
    expect([exitCode, world.model.turns.length]).toEqual([20, 0]);
    expect(stderr).toMatch(/develop_services[\s\S]*The service db exited 3:\nNO-DISK/);
  });

  test("generated paths are regenerated, committed and kept out of review, within the project's scope", async () => {
    const settings = {
      develop_default_reviewers: ["security"],
      develop_review_scope: "ONE-TRUSTED-USER",
      develop_generated_paths: ["docs/generated/"],
    };
    const regenerate =
      "mkdir -p docs/generated; sed s/^/OUTPUT-/ schema > docs/generated/new.md; rm -f docs/generated/old.md; touch stray";
    const repo = repoWith(
      {
        ...settings,
        develop_regenerate_command: regenerate,
        develop_test_command: "grep OUTPUT-b docs/generated/new.md",
      },
      { schema: "a\n", "docs/generated/old.md": "x\n" },
    );
    coding("echo b >> schema");
    const { json, stderr } = await run(repo);
    expect(json.develop_status, stderr).toBe("approved");
    expect(world.git(repo, "show", "--name-status", "--format=%s", json.branch)).toBe(
      "Regenerate the generated files\n\nA\tdocs/generated/new.md\nD\tdocs/generated/old.md",
    );
    expect(world.model.turns[1].prompt).toMatch(
      /ONE-TRUSTED-USER[\s\S]*docs\/generated\/new.md \(\+2 -0, generated, not shown\)/,
    );
    expect(world.model.turns[1].prompt).not.toContain("OUTPUT-a");
  });

  const TESTED = {
    "greet.js": 'exports.greet = () => "hi";\n',
    "old.test.js":
      'const test = require("node:test");\ntest("is a function", () => require("node:assert").ok(require("./greet").greet));\n',
  };
  const withTest = (assertion) =>
    write({
      "greet.js": 'exports.greet = () => "hello";\n',
      "greet.test.js": `const test = require("node:test");\nconst assert = require("node:assert");\ntest("greets", () => ${assertion});\n`,
    });
  const REVIEWED = { develop_default_reviewers: ["security"], develop_test_command: "node --test" };

  test("a test that passes on the base's code too leaves its criterion unmet, whoever approves", async () => {
    const coder = withTest('assert.ok(require("./greet").greet())');
    world.script(approving({ coder, evidence: "greet.js:1", test: "greet.test.js::greets" }));
    const { json } = await run(repoWith({ ...REVIEWED, develop_review_profile: "standard" }, TESTED), [
      "--max-rounds",
      "1",
    ]);
    expect(json.develop_status).toBe("max_rounds");
    expect(world.model.turns[1].prompt).toContain("1 new or changed test on the base's code: 1 passing");
    expect(readFileSync(json.artifacts.pr_text, "utf8")).toContain(
      "| `greet.test.js::greets` | passes | passed | – | unmet: its test passes on the base's code too",
    );
  });

  test("a test that the runner never reached on the base's code is not taken to have failed there", async () => {
    world.script(approving({ coder: `${withTest("assert.ok(true)")}\ntouch needed`, test: "greet.test.js::greets" }));
    const settings = { ...REVIEWED, develop_test_command: "test -e needed && node --test" };
    const { json } = await run(repoWith(settings, TESTED), ["--max-rounds", "1"]);
    expect(json.evidence.criteria).toMatchObject([{ verdict: "unmet", tests: [{ on_base: "missing name" }] }]);
  });

  test("a story's frontmatter cannot turn the secrets check off", async () => {
    world.script(approving({ coder: `echo ghp_${"a1B2c3D4e".repeat(4)} > token` }));
    const story = world.story(`---\ndevelop_check_states: { secrets: off }\n---\n${STORY}`);
    const { json, stderr } = await world.run(story, repoWith(REVIEWED, TESTED), ["--max-rounds", "1"]);
    expect([json.develop_status, json.commits]).toEqual(["max_rounds", []]);
    expect(stderr).toMatch(/secrets in .* has no effect: a story cannot loosen that.*check secrets failed/s);
  });

  test("reviewers are shown what the checks wrote under the artifacts path, and no link or committed file", async () => {
    const test = "echo drawn > shots/page.txt && ln -s /etc/passwd shots/link && ln -s /etc shots/folder";
    const settings = { develop_test_command: test, develop_artifacts_path: "shots/" };
    world.script(approving({ reviewer: "cd /story/artifacts && find . -type f -o -type l && cat test/page.txt" }));
    const { exitCode } = await run(repoWith(settings, { "shots/old.txt": "stale" }), ["--reviewer", "security"]);
    const { prompt, output } = world.model.turns[1];
    expect([exitCode, output]).toEqual([0, expect.stringMatching(/^\.\/test\/page.txt\ndrawn(?!\n\.)/)]);
    expect(prompt).toMatch(/What the checks produced[\s\S]*```text\n\/story\/artifacts\/test\/page.txt\n```/);
  });

  test("a criteria map that cites what is not in the commit is invalid", async () => {
    const invented = lgtm({ evidence: "greeter.js:1", test: "old.test.js::says hello" });
    world.script((turn) => (turn.role === "coder" ? approving()(turn) : invented));
    const { json } = await run(repoWith(REVIEWED, TESTED));
    expect([json.develop_status, json.escalation.reason]).toEqual(["failed", "reviewer_failed"]);
    expect(world.model.turns[2].prompt).toMatch(
      /cites "greeter.js", which is not in the reviewed commit[\s\S]*"says hello", and old.test.js has no such test/,
    );
  });

  test("a deleted test blocks through LGTM, until a reviewer accepts it with a reason", async () => {
    const accept = handoff(
      `## Status: LGTM\n## Findings\n- finding_id: gate/integrity-001\n  status: accepted\n  rationale: THE-STORY-ASKS\n${criteriaMap()}`,
    );
    world.script(({ role, round }) =>
      role === "coder" ? `rm -f old.test.js; touch ${round}\n${coderDone()}` : round === 1 ? lgtm() : accept,
    );
    const { json } = await run(repoWith(REVIEWED, TESTED));
    expect([json.develop_status, json.rounds]).toEqual(["approved", 2]);
    expect(world.model.turns[1].prompt).toMatch(/gate\/integrity-001[\s\S]*"is a function"/);
    expect(readFileSync(json.artifacts.pr_text, "utf8")).toContain("Accepted by security: THE-STORY-ASKS");
  });

  test("a check that prints 1 GB leaves the worker's memory flat", async () => {
    world.useFullStack();
    const resident = (field) =>
      Number(
        new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${world.service().worker.pid}/status`, "utf8"))[1],
      ) / 1024;
    coding("touch a");
    await run(repoWith({ develop_test_command: "true" }));
    const before = resident("VmHWM");
    const { json } = await run(
      repoWith({ develop_test_command: "yes 'a line of output' | head -c 1000000000; echo THE-END" }),
    );
    expect(readJson(json.run_dir, "steps/round_01_check_test.json")).toMatchObject({
      outcome: "passed",
      tail: expect.stringMatching(/THE-END\n$/),
    });
    expect(resident("VmHWM") - before).toBeLessThan(40);
  });
});
