import { expect, test } from "vitest";
import { detect } from "../../src/checks/ecosystems/index.js";
import { draftGate, requireTests } from "../../src/checks/rules/check-set.js";
import { describeCommand } from "../../src/checks/rules/checks.js";
import { chainsTools } from "../../src/checks/rules/command-steps.js";
import { settleChecks, UNTRIED } from "../../src/checks/rules/settle-checks.js";
import { resolveSettings } from "../../src/config/rules/resolve.js";
import { layer } from "../support/records.js";
import { treeOf } from "../support/trees.js";

const json = JSON.stringify;
const NOT_THERE = "not in this project";
const SCRIPTS = { lint: "x", test: "x" };

async function gateOf(files, project = {}, installed = /./) {
  const draft = draftGate(resolveSettings([layer("project", project)]), await detect(treeOf(files)));
  const { checks, skipped, notices } = settleChecks(draft.checks, {
    ...UNTRIED,
    isPresent: (_, way) => installed.test(way.line),
  });
  requireTests(draft, checks);
  const commands = checks
    .filter(({ source }) => source !== "built-in")
    .map(({ name, commands }) => [name, commands.map(describeCommand).join("; ")]);
  return {
    setup: draft.setup.commands.map(describeCommand).join("; "),
    ...Object.fromEntries(commands),
    skipped: Object.fromEntries(skipped.map(({ name, reason }) => [name, reason])),
    notices,
  };
}

test.each([
  ["package-lock.json", "npm", /^npm ci/],
  ["pnpm-lock.yaml", "pnpm", /^pnpm install --frozen-lockfile/],
  ["yarn.lock", "yarn", /^yarn install --frozen-lockfile/],
  [".yarnrc.yml", "yarn", /^yarn install --immutable/],
  ["README.md", "npm", /^npm install --no-package-lock/],
])("a Node project with %s runs its own scripts through %s", async (lock, manager, setup) => {
  const manifest = json({ scripts: { ...SCRIPTS, format: "x", "type-check": "x" }, devDependencies: { a: "1" } });
  expect(await gateOf({ "package.json": manifest, [lock]: "", "a.js": "" })).toMatchObject({
    setup: expect.stringMatching(setup),

    format: `${manager} run format`,
    lint: `${manager} run lint`,
    typecheck: `${manager} run type-check`,
    test: `${manager} run test`,
  });
});

test("a Node project without scripts gets the tools that it configures, and no formatter that it has not chosen", async () => {
  const files = {
    "package.json": json({ scripts: { test: 'echo "Error: no test specified"' } }),
    "eslint.config.js": "",
    "tsconfig.json": "",
    "a.test.js": "",
  };
  expect(await gateOf(files, {}, /^(?!semgrep)/)).toEqual({
    setup: "",
    lint: "eslint .",
    typecheck: "tsc --noEmit",
    test: "node --test",
    skipped: { format: "not in this project" },
    notices: [expect.stringContaining("sast is skipped")],
  });
});

test("a workspace is installed once, and its members' scripts run where the root has none", async () => {
  const files = {
    "package.json": json({ workspaces: ["packages/*"], scripts: { lint: "x" } }),
    "package-lock.json": "",
    "packages/a/package.json": json({ scripts: SCRIPTS, dependencies: { b: "*" } }),
    "packages/b/package.json": json({ scripts: SCRIPTS }),
    "packages/b/tsconfig.json": "",
    "packages/b/index.ts": "",
  };
  expect(await gateOf(files)).toMatchObject({
    setup: "npm ci --no-audit --no-fund",
    lint: "npm run lint",
    typecheck: "(cd packages/b && tsc --noEmit)",
    test: "(cd packages/a && npm run test); (cd packages/b && npm run test)",
  });
});

test.each([
  [{ "uv.lock": "" }, /^uv sync .* --locked$/],
  [{ "requirements/base.txt": "flask" }, /-r requirements\/base.txt$/],
  [{ "pyproject.toml": '[dependency-groups]\ndev = ["pytest"]\n' }, /--group dev$/],
  [{ "poetry.lock": "" }, /poetry install/],
  [{ "requirements.txt": "flask\n" }, /venv --clear .venv .* -r requirements.txt$/],
  [{ "pyproject.toml": '[project]\ndependencies = [\n  "flask",\n]' }, /pip install .* -e /],
  [
    { "pyproject.toml": '[project]\noptional-dependencies.tests = ["a"]\noptional-dependencies.docs = ["b"]' },
    /-e \.\\\[tests\\\]$/,
  ],
  [{ "setup.cfg": "[metadata]\nname = a\n[options.extras_require]\ntesting =\n  a\n" }, /-e \.\\\[testing\\\]$/],
  [
    { "tox.ini": "[testenv]\ndeps =\n    a>=1; python_version>'3'\n    py38: b\n    # no\n    -rci.txt\n" },
    /coverage "a>=1; python_version>'3'" -r ci.txt$/,
  ],
  [{ "uv.lock": "", "pyproject.toml": "[dependency-groups]\ntests = []\ndocs = []" }, /--group tests --all-extras/],
])("a Python project with %j is installed its own way", async (files, setup) => {
  expect((await gateOf({ "pyproject.toml": "", "a.py": "", ...files })).setup).toMatch(setup);
});

test("a Python project gets the tools that it has chosen, and no others", async () => {
  const gate = (files) => gateOf({ "pyproject.toml": "", "a.py": "", ...files });
  expect((await gate({})).skipped).toEqual({ format: NOT_THERE, lint: NOT_THERE, typecheck: NOT_THERE });
  expect(
    await gate({ "pyproject.toml": "[tool.mypy]\n[tool.black]", "setup.cfg": "[flake8]\nmax-line-length = 99" }),
  ).toMatchObject({
    format: "black .",
    lint: expect.stringMatching(/^flake8/),
    typecheck: expect.stringMatching(/^mypy .* \.$/),
  });
  const named = await gateOf({ "pyproject.toml": "", "a.py": "" }, { develop_check_states: { typecheck: "required" } });
  expect(named.typecheck).toBe("pyright");
  expect((await gate({ ".pre-commit-config.yaml": "- id: ruff\n" })).lint).toMatch(/^ruff check/);
});

test("tox runs the tests when it does more than call a runner", async () => {
  const testsBy = async (commands) =>
    (await gateOf({ "tox.ini": `[testenv]\ncommands = ${commands}`, "a.py": "" })).test;
  expect([await testsBy("pytest {posargs}"), await testsBy("python runtests.py")]).toEqual([
    "python3 -m pytest",
    expect.stringMatching(/^tox run/),
  ]);
});

test("a fuzzer's and a script's requirements make no project", async () => {
  const files = { "pyproject.toml": "", "a.py": "", "tests/test_a.py": "" };
  const helpers = Object.fromEntries(
    ["fuzzer", "scripts", "other"].flatMap((dir) => [
      [`${dir}/requirements.txt`, "atheris"],
      [`${dir}/run.py`, ""],
    ]),
  );
  expect(await gateOf({ ...files, ...helpers })).toEqual(await gateOf(files));
});

test("clippy denies warnings only where the project does", async () => {
  const warnings = async (files) =>
    (await detect(treeOf({ "Cargo.toml": "", "src/lib.rs": "", ...files }))).checks.lint[0].ways[0].warnings;
  expect([
    await warnings({}),
    await warnings({ ".github/workflows/ci.yml": "run: cargo clippy -- -D warnings" }),
  ]).toEqual(["report", "fail"]);
});

test.each([
  [{ "pom.xml": "<project/>", "core/pom.xml": "<project/>", "core/A.java": "" }, /^mvn .* test$/],
  [{ "settings.gradle.kts": "", "app/build.gradle.kts": "", "app/A.kt": "" }, /^gradle .* test$/],
  [{ justfile: "test *args:\n    ./run {{args}}\n", "a.c": "" }, /^just test$/],
  [{ GNUmakefile: "check: all\n\t./run\n", "a.c": "" }, /^make check$/],
  [{ Makefile: "all:\n\tcc a.c\n", "a.c": "" }, /^make all$/],
  [{ "package.json": json({ scripts: { build: "vite build" } }), "a.js": "" }, /^npm run build$/],
])("a repo with %j is tested, or at least built", async (files, command) => {
  expect((await gateOf(files)).test).toMatch(command);
});

test("code that nothing builds or tests is refused, unless the operator goes without", async () => {
  await expect(gateOf({ "A.java": "" })).rejects.toThrow(/No way to build or test.*develop_test_command/);
  expect(await gateOf({ "A.java": "" }, { develop_test_gate: false })).not.toHaveProperty("test");
});

test("the thorough profile has every check for every ecosystem of a repo, and ignores fixtures", async () => {
  const files = {
    "api/go.mod": "",
    "api/go.sum": "",
    "api/a.go": "",
    "ml/pyproject.toml": "[tool.ruff]",
    "ml/uv.lock": "",
    "ml/a.py": "",
    "Cargo.toml": '[workspace]\n[dependencies]\nserde = "1"',
    "core/Cargo.toml": "",
    "core/src/lib.rs": "",

    "package.json": json({ devDependencies: { prettier: "3" } }),
    "examples/demo/package.json": "{}",
    "api/testdata/x/go.mod": "",
  };
  expect(await gateOf(files, { develop_review_profile: "thorough" })).toMatchObject({
    setup: expect.stringMatching(/^\(cd ml && uv sync.*\); \(cd api && go mod download.*\); cargo fetch$/),
    format: "(cd ml && ruff format); (cd api && gofmt -w .); cargo fmt --all",
    lint: expect.stringMatching(/ruff check.*go vet.*cargo clippy/),
    test: "(cd ml && python3 -m pytest); (cd api && go test ./...); cargo test --workspace --no-fail-fast",
    sast: expect.stringMatching(/bandit.*gosec/),
    "dep-audit": expect.stringMatching(/pip-audit.*govulncheck.*cargo audit/),
    coverage: expect.stringMatching(/coverage run.*go test -cover.*cargo llvm-cov/),
    semgrep: expect.stringMatching(/^semgrep scan/),
  });
});

test("a make target beats detection, and a declared command beats both, word for word", async () => {
  const files = { "go.mod": "", "a.go": "", Makefile: "lint := x\ntest: build\n\tgo test\nfmt:\n\tgofmt\n" };
  expect(await gateOf(files, { develop_check_commands: { format: "my  'fmt' | x" } })).toMatchObject({
    lint: "go vet ./...",
    test: "make test",
    format: "my  'fmt' | x",
  });
});

test("a check that a project lacks is listed and left out, unless the operator has named it", async () => {
  const files = { "package.json": json({ scripts: { test: "x" } }), "a.js": "" };
  expect((await gateOf(files)).skipped).toEqual({ format: NOT_THERE, lint: NOT_THERE, typecheck: NOT_THERE });
  await expect(gateOf(files, { develop_check_states: { lint: "required" } })).rejects.toThrow(
    /expected but absent.*lint has no command/,
  );
});

test("a tool that the sandbox lacks is listed, and refused if it runs the tests or the operator has named its check", async () => {
  const files = { "go.mod": "", "a.go": "" };
  const lacking = 'the Go project needs "gofmt -w .", which the sandbox cannot run';
  expect((await gateOf(files, {}, /^go /)).skipped.format).toBe(`not run: ${lacking}`);
  await expect(gateOf(files, { develop_check_states: { format: "required" } }, /^go /)).rejects.toThrow(lacking);
  await expect(gateOf(files, {}, /^gofmt/)).rejects.toThrow('test (the Go project needs "go test ./..."');
});

test("a tsconfig with references is built, since tsc alone would check nothing", async () => {
  const files = {
    "package.json": json({ scripts: SCRIPTS }),
    "tsconfig.json": json({ files: [], references: [{ path: "./app.json" }] }),
    "a.ts": "",
  };
  expect((await gateOf(files)).typecheck).toBe("tsc --build");
});

test("nothing is expected of a side project that has no tests", async () => {
  const site = { "pyproject.toml": "", "tests/test_a.py": "", "package.json": "{}", "static/a.js": "" };
  const app = {
    "package.json": json({ scripts: SCRIPTS }),
    "a.test.js": "",
    "requirements.txt": "mkdocs",
    "hook.py": "",
  };
  expect([(await gateOf(site)).test, (await gateOf(app)).test]).toEqual(["python3 -m pytest", "npm run test"]);
});

test.each([
  ["npm ci && cd . && eslint . | tee log", false],
  ["npm run one", false],
  ["npm run both", true],
  ["eslint . && tsc", true],
  ["make lint", true],
])("whether %j runs one tool after another", async (line, chained) => {
  const tree = treeOf({
    "package.json": json({ scripts: { one: "eslint .", both: "npm run one && tsc" } }),
    Makefile: "lint: vet\n\truff check\nvet:\n\t@go vet\n",
  });
  expect(await chainsTools(tree, { dir: "", line })).toBe(chained);
});

test("a repo with no project has no check to miss", async () => {
  expect(await gateOf({ "README.md": "" })).toMatchObject({
    setup: "",
    skipped: { test: "not in this project" },
    notices: [],
  });
});

test.each([
  ["./lint.sh", "#!/usr/bin/env bash\nset -e\neslint .\nstylelint .\n", true],
  ["sh -e lint.sh", "eslint . && stylelint .\n", true],
  ["./lint.sh", "#!/bin/sh\nset -e\nFILES=src\nexec eslint \\\n  $FILES\n", false],
  ["./lint.sh", '#!/bin/sh\nFILES="a b"\neslint $FILES\n', false],
  ['MODE="a b" sh "lint.sh"', "eslint . && stylelint .\n", true],
  ['sh -c "eslint . && stylelint ."', "", true],
  ["eslint a#b $\x7b && stylelint .", "", true],
])("%s is looked into: %j", async (line, script, chained) => {
  expect(await chainsTools(treeOf({ "lint.sh": script }), { dir: "", line })).toBe(chained);
});
