// Small real projects, with nothing declared, checked by the real tools. In each the base has one lint fault of its own,
// the coder's first change is badly formatted and adds another, and its second puts that right.
import { mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { execaSync } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createWorld } from "../../support/in-process/world.js";
import { findProgram, lacks, ROOT } from "../../support/programs.js";
import { coderDone, write } from "../../support/script.js";
import { readJson } from "../../support/world.js";

describe.skipIf(lacks("bwrap", "temporal"))("detected checks", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld();
  });
  afterAll(() => world.close());

  const withTools = (...folders) => ({ PATH: [world.bin, ...folders, "/usr/bin:/bin"].join(":") });
  function nodeTools(...names) {
    const bin = world.folder("node-tools");
    mkdirSync(bin);
    for (const name of names) symlinkSync(realpathSync(join(ROOT, "node_modules/.bin", name)), join(bin, name));
    symlinkSync(realpathSync(findProgram("npm")), join(bin, "npm"));
    return withTools(bin);
  }

  /** Runs the changes, a round each, with the gate as the only judge. */
  async function develop(repo, env, changes, args = []) {
    world.script(({ round }) => `${write(changes[round - 1])}\n${coderDone()}`);
    const { json, stderr } = await world.run(
      world.story(),
      repo,
      ["--review-profile", "minimal", "--max-rounds", String(changes.length), ...args],
      { env },
    );
    expect([json.develop_status, json.rounds], stderr).toEqual(["approved", changes.length]);
    const findings = readJson(json.run_dir, "state.json").findings.map(
      ({ id, status, files, rationale }) => `${id} ${status} ${files} ${rationale}`,
    );
    return {
      stderr,
      findings,
      show: (path) => world.git(repo, "show", `${json.branch}:${path}`),
      changed: world.git(repo, "diff", "--name-only", "main", json.branch).split("\n"),
    };
  }
  const like = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

  test("Node: Prettier, ESLint, tsc and the test script", async () => {
    const repo = world.repo({
      "package.json": JSON.stringify({ type: "module", scripts: { lint: "eslint .", test: "node --test" } }),
      ".prettierrc": "{}\n",
      "eslint.config.js": 'export default [{ rules: { eqeqeq: "error" } }];\n',
      "tsconfig.json": JSON.stringify({
        compilerOptions: { allowJs: true, checkJs: true, strict: false, types: [] },
        include: ["src"],
      }),
      "src/old.js": "export const isOne = (x)   =>   String(x) == String(1);\n",
    });
    const test =
      'import assert from "node:assert";\nimport test from "node:test";\nimport { greet } from "../src/greet.js";\n\ntest("greets", () => assert.equal(greet(), "hello"));\n';
    const first = {
      "src/greet.js": "export const greet = ()=>'hello'\nexport const odd = greet() == 'a' && greet().nope\n",
      "test/greet.test.js": test,
    };
    const run = await develop(
      repo,
      nodeTools("eslint", "prettier", "tsc"),
      [first, { "src/greet.js": "export const greet = ()=>'hello'\n" }],
      ["--check-state", "typecheck=required"],
    );

    expect(run.findings).toEqual(
      like(
        /lint-001 fixed src\/greet.js:2 eqeqeq/,
        /lint-002 open src\/old.js:1 eqeqeq.*Pre-existing/,
        /typecheck-001 fixed src\/greet.js:2 TS2339/,
      ),
    );
    expect(run.show("src/greet.js")).toBe('export const greet = () => "hello";');
    expect(run.changed).toEqual(["src/greet.js", "test/greet.test.js"]);
    expect(run.stderr).toMatch(/round 2: check lint passed, with only findings that the base/);
    expect(run.stderr).toMatch(/round 2: check proof passed: .* on the base's code: \d+ (?:failing|lacking a name)/);
    expect(world.model.turns[1].prompt).toMatch(
      /gate\/lint-001 \(major, open, blocks approval\)[\s\S]*gate\/lint-002 \(major, open, does not block\)/,
    );
  });

  test.each([
    ["npm", ["install", "--package-lock-only"], {}],
    [
      "pnpm",
      ["install", "--lockfile-only"],
      { "pnpm-workspace.yaml": "packages:\n  - packages/*\nlinkWorkspacePackages: true\n" },
    ],
    ["yarn", ["install", "--offline"], {}],
  ])("a Node workspace is installed by %s, and each member's script runs", async (manager, lock, extra) => {
    const env = nodeTools("pnpm", "yarn");
    const member = (name, more) =>
      JSON.stringify({ name, version: "1.0.0", scripts: { test: "node check.js" }, ...more });
    const repo = world.repo({
      ...extra,
      ".gitignore": "node_modules\n",
      "package.json": JSON.stringify({ private: true, workspaces: ["packages/*"] }),
      "packages/words/package.json": member("our-words"),
      "packages/words/index.js": 'exports.word = "hi";\n',
      "packages/words/check.js": "",
      "packages/app/package.json": member("app", { dependencies: { "our-words": "1.0.0" } }),
      "packages/app/check.js": 'require("node:assert").equal(require("our-words").word, "hello");\n',
    });
    execaSync(manager, lock, {
      cwd: repo,
      env: { ...env, HOME: world.home, npm_config_offline: "true", npm_config_update_notifier: "false" },
      extendEnv: false,
    });
    world.commit(repo, {
      ".story-develop.yml":
        "develop_check_states: { lint: off }\ndevelop_env: { npm_config_offline: true, npm_config_update_notifier: false, YARN_DISABLE_SELF_UPDATE_CHECK: true }\n",
    });
    const run = await develop(repo, env, [{ "packages/words/index.js": 'exports.word = "hello";\n' }]);
    expect(run.stderr).toContain(`setup     ${manager} `);
    expect(run.changed).toEqual(["packages/words/index.js"]);
  });

  test.skipIf(lacks("ruff"))("Python: ruff, mypy, bandit, pytest and coverage", async () => {
    const repo = world.repo({
      "pyproject.toml": '[project]\nname = "app"\n[tool.ruff.lint]\nselect = ["F"]\n',
      "src/old.py": "import os\n",
      "tests/test_old.py": "def test_old():\n    import old  # noqa\n",
    });
    const first = {
      "src/greet.py":
        "import sys\nimport subprocess\ndef greet()->str:\n  subprocess.call(input(), shell=True) if False else 0\n  return 1\n",
      "tests/test_greet.py": 'from greet import greet\n\n\ndef test_greets():\n    assert greet() == "hello"\n',
    };
    const states = ["typecheck", "sast", "coverage"].flatMap((name) => ["--check-state", `${name}=required`]);
    const run = await develop(
      repo,
      withTools(dirname(findProgram("ruff"))),
      [first, { "src/greet.py": "def greet()->str: return 'hello'\n" }],
      states,
    );

    expect(run.findings).toEqual(
      like(
        /lint-001 fixed src\/greet.py:1 .*`sys`/,
        /lint-002 open src\/old.py:1 .*Pre-existing/,
        /typecheck-001 fixed src\/greet.py:7 Incompatible return/,
        /test-001 fixed/,
        /sast-001 fixed src\/greet.py:6 B602/,
      ),
    );
    expect(run.show("src/greet.py")).toBe('def greet() -> str:\n    return "hello"');
    expect(run.changed).toEqual(["src/greet.py", "tests/test_greet.py"]);
    expect(run.stderr).toContain("round 2: check coverage passed");
  });

  test.skipIf(lacks("ruff")).each(["uv", "poetry"])(
    "Python: a %s project's tests run in its own environment",
    async (manager) => {
      const env = withTools(dirname(findProgram("ruff")));
      const repo = world.repo({
        "pyproject.toml": `[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\n[tool.${manager}]\n${{ uv: "package = false\noffline = true", poetry: "package-mode = false" }[manager]}\n`,
        "tests/test_env.py":
          'import sys\nimport unittest\n\n\nclass Env(unittest.TestCase):\n    def test_env(self):\n        self.assertEqual(sys.prefix, "/workspace/.venv")\n',
      });
      execaSync(manager, ["lock"], { cwd: repo, env: { ...env, HOME: world.home }, extendEnv: false });
      world.commit(repo, {});
      const run = await develop(repo, env, [{ "greet.py": 'WORD = "hello"\n' }]);
      expect(run.stderr).toMatch(new RegExp(`setup .*${manager} (?:sync|install)[^]*check test passed`));
      expect(run.changed).toEqual(["greet.py"]);
    },
  );

  test.skipIf(lacks("go", "cargo-clippy"))(
    "Go and Rust in one repo: gofmt, go vet, rustfmt, clippy and both test runners",
    async () => {
      const repo = world.repo({
        "api/go.mod": "module api\n\ngo 1.21\n",
        "api/old.go": "package api\n\nfunc Old(x int) {\n\tx = x\n}\n",
        "cli/Cargo.toml": '[package]\nname = "cli"\nversion = "0.1.0"\nedition = "2021"\n',
        "cli/src/lib.rs": "pub fn old() -> u8 {\n    return 1;\n}\n",
      });
      const rust = (body) =>
        `pub fn old() -> u8 {\n    return 1;\n}\npub fn new(v: &[u8])->bool{${body}}\n#[test]\nfn is_new() { assert!(new(&[])); }\n`;
      const go = (body) => `package api\nfunc Greet(y int) string {\n${body}return "hello" }\n`;
      const changes = [
        { "api/greet.go": go("y = y\n"), "cli/src/lib.rs": rust("v.len()==0") },
        { "api/greet.go": go(""), "cli/src/lib.rs": rust("v.is_empty()") },
      ];
      const env = {
        ...withTools(dirname(findProgram("go")), dirname(findProgram("cargo-clippy"))),
        RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
      };
      const run = await develop(repo, env, changes);

      expect(run.findings).toEqual(
        like(
          /lint-001 fixed api\/greet.go:4 self-assignment/,
          /lint-002 fixed cli\/src\/lib.rs:5 length comparison/,
          /lint-003 open api\/old.go:4 .*Pre-existing/,
          /lint-004 open cli\/src\/lib.rs:2 .*Pre-existing/,
        ),
      );
      expect(run.show("api/greet.go")).toContain('\treturn "hello"\n}');
      expect(run.changed).toEqual(["api/greet.go", "cli/src/lib.rs"]);
    },
  );

  test("a tool that the operator requires and the sandbox lacks is named before any turn", async () => {
    world.script(() => "true");
    const repo = world.repo({
      "package.json": JSON.stringify({ scripts: { test: "node --test" } }),
      "eslint.config.js": "",
      "a.js": "",
    });
    const { exitCode, stderr } = await world.run(world.story(), repo, ["--check-state", "lint=required"], {
      env: nodeTools(),
    });
    expect([exitCode, world.model.turns.length]).toEqual([20, 0]);
    expect(stderr).toMatch(/expected but absent.*lint \(the Node project needs "eslint \.".*--check-state lint=off/);
  });
});
