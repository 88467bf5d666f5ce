import { expect, test } from "vitest";
import { draftGate, settleChecks } from "../../src/domain/gate/check-set.js";
import { describeCommand } from "../../src/domain/gate/checks.js";
import { chainsTools } from "../../src/domain/gate/command-steps.js";
import { detect } from "../../src/domain/gate/ecosystems/index.js";
import { resolveSettings } from "../../src/domain/settings/resolve.js";
import { layer } from "../support/records.js";
import { treeOf } from "../support/trees.js";

const json = JSON.stringify;
const SCRIPTS = { lint: "x", test: "x" };

async function gateOf(files, project = {}, installed = /./) {
  const draft = draftGate(resolveSettings([layer("project", project)]), await detect(treeOf(files)));
  const { checks, notices } = settleChecks(draft.checks, (need, way) => installed.test(need.ways[way].line));
  const commands = checks
    .filter(({ source }) => source !== "built-in")
    .map(({ name, commands }) => [name, commands.map(describeCommand).join("; ")]);
  return { setup: draft.setup.commands.map(describeCommand).join("; "), ...Object.fromEntries(commands), notices };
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
    ...{
      format: `${manager} run format`,
      lint: `${manager} run lint`,
      typecheck: `${manager} run type-check`,
      test: `${manager} run test`,
    },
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
    ...{ setup: "npm ci --no-audit --no-fund", lint: "npm run lint", typecheck: "(cd packages/b && tsc --noEmit)" },
    test: "(cd packages/a && npm run test); (cd packages/b && npm run test)",
  });
});

test.each([
  [{ "uv.lock": "" }, /^uv sync --locked/],
  [{ "requirements/base.txt": "flask" }, /-r requirements\/base.txt$/],
  [{ "pyproject.toml": '[dependency-groups]\ndev = ["pytest"]\n' }, /--group dev$/],
  [{ "poetry.lock": "" }, /poetry install/],
  [{ "requirements.txt": "flask\n" }, /venv .venv .* -r requirements.txt$/],
  [{ "pyproject.toml": '[project]\ndependencies = [\n  "flask",\n]' }, /pip install .* -e /],
  [{ "pyproject.toml": "[project]\ndependencies = []" }, /^$/],
])("a Python project with %j is installed its own way", async (files, setup) => {
  expect((await gateOf({ "pyproject.toml": "", "a.py": "", ...files })).setup).toMatch(setup);
});

test("a Python project gets the type checker that it configures, else the one that is there", async () => {
  const typecheck = async (pyproject, installed) =>
    (await gateOf({ "pyproject.toml": pyproject, "a.py": "" }, {}, installed)).typecheck;
  expect([await typecheck("[tool.mypy]"), await typecheck(""), await typecheck("", /^(?!pyright)/)]).toEqual([
    "mypy .",
    "pyright",
    "mypy .",
  ]);
});

test("the thorough profile has every check for every ecosystem of a repo, and ignores fixtures", async () => {
  const files = {
    ...{ "api/go.mod": "", "api/go.sum": "", "api/a.go": "", "ml/pyproject.toml": "", "ml/uv.lock": "", "ml/a.py": "" },
    ...{ "Cargo.toml": '[workspace]\n[dependencies]\nserde = "1"', "core/Cargo.toml": "", "core/src/lib.rs": "" },
    ...{
      "package.json": json({ devDependencies: { prettier: "3" } }),
      "examples/demo/package.json": "{}",
      "api/testdata/x/go.mod": "",
    },
  };
  expect(await gateOf(files, { develop_review_profile: "thorough" })).toMatchObject({
    setup: expect.stringMatching(/^\(cd ml && uv sync.*\); \(cd api && go mod download\); cargo fetch$/),
    format: "(cd ml && ruff format); (cd api && gofmt -w .); cargo fmt --all",
    lint: expect.stringMatching(/ruff check.*go vet.*cargo clippy/),
    test: "(cd ml && python3 -m pytest); (cd api && go test ./...); cargo test --workspace",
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

test("a required check that is expected but absent is refused, unless it is turned off or only informs", async () => {
  const files = { "package.json": "{}", "a.js": "", "tool/go.mod": "", "tool/a.go": "" };
  await expect(gateOf(files)).rejects.toThrow(
    /expected but absent.*lint \(the Node project has no script or tool for it\); test \(/,
  );
  await expect(gateOf({ "go.mod": "", "a.go": "" }, {}, /^go /)).rejects.toThrow(
    'format (the Go project needs "gofmt -w .", which the sandbox cannot run)',
  );
  expect(await gateOf(files, { develop_check_states: { lint: "informational", test: "off" } })).toMatchObject({
    lint: "(cd tool && go vet ./...)",
  });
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
  expect(await gateOf({ "README.md": "" })).toEqual({ setup: "", notices: [] });
});
