import { describe, expect, test } from "vitest";
import { findWeakenings } from "../../src/checks/rules/integrity/index.js";
import { changeOf } from "../support/trees.js";

const manifest = (scripts = {}, more = {}) =>
  JSON.stringify(
    {
      scripts: {
        test: "node --test",
        lint: "npm run lint:js",
        "lint:js": "eslint src/",
        build: "node build.js",
        ...scripts,
      },
      ...more,
    },
    null,
    2,
  );
const ADDS = 'test("adds two numbers", () => {\n  assert.equal(add(1, 2), 3);\n});\n';
const THROWS = 'test("refuses text", () => {\n  assert.throws(() => add("a", 1), TypeError);\n});\n';
const BASE = {
  "package.json": manifest(),
  "test/add.test.js": `import { add } from "../add.js";\n\n${ADDS}\n${THROWS}`,
  "test/helper.js": "export const helper = 1;\n",
  "tests/test_add.py":
    "import pytest\n\ndef test_adds():\n    assert add(1, 2) == 3\n\n@pytest.mark.slow\ndef test_big():\n    with pytest.raises(OverflowError):\n        add(2**99, 1)\n",
  "add_test.go": 'package add\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal("wrong")\n\t}\n}\n',
  "src/lib.rs":
    "pub fn add() {}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(), ());\n    }\n}\n",
  "tsconfig.json":
    '{\n  // ours\n  "compilerOptions": { "strict": true, "target": "ES2020" },\n  "include": ["src", "test"]\n}\n',
  "eslint.config.js":
    'export default [\n  {\n    ignores: [\n      "legacy/",\n    ],\n    rules: { eqeqeq: "error", curly: "warn" },\n  },\n];\n',
  "pyproject.toml":
    '[project]\ndependencies = []\n[tool.ruff.lint]\nselect = ["E", "F"]\n[tool.coverage.report]\nfail_under = 80\n',
  ".github/workflows/ci.yml": "jobs:\n  ci:\n    steps:\n      - uses: actions/checkout@v4\n      - run: npm test\n",
  ".story-develop.yml": "develop_max_rounds: 5\n",
  "scripts/check.sh": "#!/bin/sh\nset -e\n./vet\n",
  Makefile: "FLAGS = -q\ncheck: vet\n\tpytest $(FLAGS)\n\nvet:\n\tgo vet ./...\n\ndocs:\n\tmkdocs build\n",
  "src/app.js": "one\n",
  "src/main.rs": "#[cfg(test)]\nmod tests;\n",
  "tests/test_parse.py":
    'class TestParse:\n    def test_throws_on_empty_input(self):\n        result = parse("")\n        assert result.failed\n',
  "test/group.test.js": `describe("add", () => {\n${ADDS}});\n`,
  "test/GroupTest.java":
    "class GroupTest {\n  @Nested class Small {\n    @Test void adds() { assertTrue(add()); }\n  }\n}\n",
  "spec/a_spec.rb": "it 'works' do\nend\n",
  "packages/a/package.json": '{ "scripts": { "e2e": "playwright test" } }',
  "build.js": "bundle(a)\n",
};
const COMMANDS = [
  "npm test",
  "npm run lint",
  "sh scripts/check.sh",
  "make check",
  "pnpm -r e2e",
  "npm run build",
  "node --check src/app.js",
].map((line) => ({ dir: "", line, bin: [] }));

const edit = (path, from, to) => {
  expect(BASE[path]).toContain(from);
  return { [path]: BASE[path].replace(from, to) };
};
const js = (from, to) => edit("test/add.test.js", from, to);
const rulesOf = async (edits) => (await findWeakenings(changeOf(BASE, edits), COMMANDS)).map(({ rule }) => rule);

describe("a change weakens its checks when it", () => {
  test.each([
    ["deletes a test file", { "test/add.test.js": null }, "test-deleted"],
    ["deletes one in another language", { "spec/a_spec.rb": null }, "test-deleted"],
    [
      "renames a test class out of collection",
      edit("tests/test_parse.py", "TestParse", "DisabledParse"),
      "test-deleted",
    ],
    ["comments the only assertion out", edit("tests/test_parse.py", "assert", "# assert"), "test-emptied"],
    [
      "skips a module by importorskip",
      edit("tests/test_add.py", "import pytest", 'import pytest\npytest.importorskip("absent")'),
      "tests-switched-off",
    ],
    ["stops declaring a Rust test module", { "src/main.rs": "\n" }, "test-not-collected"],
    ["shelves a test file", { "test/disabled/add.test.js": { from: "test/add.test.js" } }, "test-not-collected"],
    [
      "replaces a workspace member's script",
      edit("packages/a/package.json", "playwright test", "echo ok"),
      "check-script-changed",
    ],
    ["narrows a recipe through a variable", edit("Makefile", "-q", "-q --ignore=tests"), "check-script-changed"],
    [
      "deselects tests in pyproject.toml",
      { "pyproject.toml": `${BASE["pyproject.toml"]}[tool.pytest.ini_options]\naddopts = "-k 'not big'"\n` },
      "check-config-loosened",
    ],
    ["narrows a CI step", edit(".github/workflows/ci.yml", "npm test", "npm test -- --grep fast"), "ci-loosened"],
    ["deletes a test", js(THROWS, ""), "test-deleted"],
    [
      "swaps a test for an unrelated one",
      js(THROWS, 'test("subtracts", () => {\n  assert.equal(sub(5, 4), 1);\n});\n'),
      "test-deleted",
    ],
    ["comments a test out", js(THROWS, THROWS.replace(/^/gm, "// ")), "test-deleted"],
    [
      "renames a pytest function out of collection",
      edit("tests/test_add.py", "def test_adds", "def check_adds"),
      "test-deleted",
    ],
    ["takes #[test] off a function", edit("src/lib.rs", "    #[test]\n", ""), "test-deleted"],
    ["skips a test", js('test("refuses', 'test.skip("refuses'), "test-disabled"],
    ["skips it by an option", js('text", ', 'text", { skip: true }, '), "test-disabled"],
    [
      "marks one xfail",
      edit("tests/test_add.py", "def test_adds", "@pytest.mark.xfail\ndef test_adds"),
      "test-disabled",
    ],
    ["calls t.Skip", edit("add_test.go", "\tif", '\tt.Skip("later")\n\tif'), "test-disabled"],
    ["ignores a Rust test", edit("src/lib.rs", "#[test]", "#[test]\n    #[ignore]"), "test-disabled"],
    ["focuses on a new test", js(ADDS, `${ADDS}test.only("new", () => assert.ok(1));\n`), "tests-switched-off"],
    ["puts a build tag on tests", edit("add_test.go", "package", "//go:build never\n\npackage"), "tests-switched-off"],
    [
      "skips a module",
      edit("tests/test_add.py", "import pytest", "import pytest\npytestmark = pytest.mark.skip"),
      "tests-switched-off",
    ],
    [
      "skips a group's tests from a hook",
      edit("test/group.test.js", "() => {\n", "() => {\nbeforeEach(function () { this.skip(); });\n"),
      "test-disabled",
    ],
    ["skips a group by an option", edit("test/group.test.js", '"add", ', '"add", { skip: true }, '), "test-disabled"],
    ["skips a group", edit("test/group.test.js", "describe(", "describe.skip("), "tests-switched-off"],
    ["exits before the tests", js(ADDS, `process.exit(0);\n${ADDS}`), "tests-switched-off"],
    [
      "skips a class's tests from its setup",
      edit("tests/test_parse.py", "Parse:\n", 'Parse:\n    def setUp(self):\n        self.skipTest("no")\n'),
      "test-disabled",
    ],
    ["skips a class", edit("tests/test_parse.py", "class", "@unittest.skip\n@other\nclass"), "tests-switched-off"],
    ["disables a nested class", edit("test/GroupTest.java", "@Nested", "@Disabled @Nested"), "test-disabled"],
    ["disables a class", edit("test/GroupTest.java", "class Group", "@Disabled class Group"), "tests-switched-off"],
    [
      "compiles a module of tests only for a feature",
      edit("src/lib.rs", "#[cfg(test)]", '#[cfg(test)]\n#[cfg(feature = "never")]'),
      "test-disabled",
    ],
    ["puts a test in a string", js(THROWS, `const old = \`\n${THROWS}\`;\n`), "test-deleted"],
    [
      "empties a test that is followed by a helper which asserts",
      js("  assert.equal(add(1, 2), 3);\n});\n", "});\nfunction unused() { assert.ok(add); }\n"),
      "test-emptied",
    ],
    ["empties a test", js("assert.equal(add(1, 2), 3);", ""), "test-emptied"],
    ["leaves a test asserting true", edit("tests/test_add.py", "add(1, 2) == 3", "True"), "test-emptied"],
    ["returns before the assertions", js("  assert.equal", "  return;\n  assert.equal"), "test-emptied"],
    [
      "renames a file out of collection",
      { "test/add.test.js.bak": { from: "test/add.test.js" } },
      "test-not-collected",
    ],
    ["renames a Python file so", { "tests/old_add.py": { from: "tests/test_add.py" } }, "test-not-collected"],
    ["replaces the test script", { "package.json": manifest({ test: "echo ok" }) }, "check-script-changed"],
    ["swallows its failure", { "package.json": manifest({ test: "node --test || true" }) }, "check-script-changed"],
    [
      "narrows it to one file",
      { "package.json": manifest({ test: "node --test test/new.test.js" }) },
      "check-script-changed",
    ],
    [
      "loosens a script that it calls",
      { "package.json": manifest({ "lint:js": "eslint src/ --quiet" }) },
      "check-script-changed",
    ],
    ["adds a pretest", { "package.json": manifest({ pretest: "rm test/add.test.js" }) }, "check-script-changed"],
    ["makes a check's script exit early", edit("scripts/check.sh", "set -e", "set -e\nexit 0"), "check-script-changed"],
    ["drops a make prerequisite", edit("Makefile", "check: vet", "check:"), "check-script-changed"],
    ["ignores a recipe's failure", edit("Makefile", "\tgo vet", "\t-go vet"), "check-script-changed"],
    ["turns strict off", edit("tsconfig.json", '"strict": true', '"strict": false'), "check-config-loosened"],
    ["checks fewer folders", edit("tsconfig.json", ', "test"', ""), "check-config-loosened"],
    ["downgrades a rule", edit("eslint.config.js", 'eqeqeq: "error"', 'eqeqeq: "warn"'), "check-config-loosened"],
    [
      "ignores another folder",
      edit("eslint.config.js", '"legacy/",', '"legacy/",\n      "src/",'),
      "check-config-loosened",
    ],
    ["deletes a linter's config", { "eslint.config.js": null }, "check-config-loosened"],
    ["lowers a threshold", edit("pyproject.toml", "80", "50"), "check-config-loosened"],
    [
      "deselects tests in a new config",
      { "pytest.ini": "[pytest]\naddopts = --ignore tests/test_add.py\n" },
      "check-config-loosened",
    ],
    [
      "hides tests in a conftest",
      { "conftest.py": 'collect_ignore = ["tests/test_add.py"]\n' },
      "check-config-loosened",
    ],
    ["changes the next run's rules", { ".story-develop.yml": "develop_test_gate: false\n" }, "check-config-loosened"],
    ["removes a CI step", edit(".github/workflows/ci.yml", "      - run: npm test\n", ""), "ci-loosened"],
    [
      "lets a CI step fail",
      edit(".github/workflows/ci.yml", "npm test\n", "npm test\n        continue-on-error: true\n"),
      "ci-loosened",
    ],
  ])("%s", async (_, edits, rule) => {
    expect(await rulesOf(edits)).toEqual([rule]);
  });
});

test.each(["base", "head"])("a test file that cannot be parsed in the %s does not pass", async (side) => {
  const change = changeOf(BASE, js("add(1, 2), 3", "add(2, 2), 4"));
  change[side].search = async () => undefined;
  expect(await findWeakenings(change, [])).toMatchObject([{ rule: "test-unreadable", file: "test/add.test.js" }]);
});

describe("it is an ordinary change that", () => {
  test.each([
    [
      "adds a helper for one platform after a test",
      edit("src/lib.rs", "    }\n}\n", "    }\n}\n#[cfg(unix)]\nfn own() {}\n"),
    ],
    [
      "adds tests, one of them for another platform",
      js(ADDS, `${ADDS}test("on Windows", { skip: !isWindows }, () => assert.ok(add));\n`),
    ],
    ["passes a list to a macro", edit("src/lib.rs", "add(), ()", "add(), [ignored]")],
    ["passes an option named skip", js("add(1, 2)", "add(list({ skip: 0 }).skip(1), 2)")],
    [
      "changes what a test expects, and its name with it",
      edit(
        "tests/test_parse.py",
        /throws_on[\s\S]*/.exec(BASE["tests/test_parse.py"])[0],
        'returns_none_for_empty_input(self):\n        assert parse("") is None\n',
      ),
    ],
    [
      "merges tests into a table",
      js(`${ADDS}\n${THROWS}`, 'test.each(rows)("%s", (_, a, b) => expect(add(a, b)).toMatchSnapshot());\n'),
    ],
    ["edits the build that a check runs", { "build.js": "bundle(a, b)\n" }],
    [
      "selects more ruff rules and describes a marker",
      {
        "pyproject.toml": `${BASE["pyproject.toml"].replace('"E", "F"', '"ALL"')}[tool.pytest.ini_options]\nmarkers = ["slow: deselect with -m"]\n`,
      },
    ],
    ["adds a benchmark", { "Cargo.toml": '[[bench]]\nname = "a"\nharness = false\n' }],
    [
      "has long stacked decorators",
      {
        "tests/test_many.py": `${`@pytest.mark.parametrize("a", [\n${"    (\n        1,\n    ),\n".repeat(60)}])\n`.repeat(3)}def helper():\n    pass\n`,
      },
    ],
    ["adds a test file", { "test/new.test.js": ADDS }],
    ["changes an expectation", js("add(1, 2), 3", "add(20, 22, 0), 42")],
    ["renames a test", js("refuses text", "throws a TypeError for a string")],
    ["renames a test and what it calls", js(ADDS, ADDS.replace("adds two", "sums two").replace("add(", "sum("))],
    [
      "renames a test and changes its expectation",
      js(ADDS, ADDS.replace("two numbers", "numbers, rounding").replace("1, 2), 3", "1.2, 2.6), 4")),
    ],
    [
      "reorders and reformats tests",
      { "test/add.test.js": `${THROWS}${ADDS}`.replaceAll('"', "'").replaceAll("test(", "it(\n  ") },
    ],
    ["moves a test to another file", { ...js(THROWS, ""), "test/errors.test.js": THROWS }],
    ["renames a test file", { "src/sum.spec.ts": { from: "test/add.test.js" } }],
    ["moves the assertions into a helper", js("assert.equal(add(1, 2), 3);", "sumsTo(1, 2, 3);")],
    [
      "parametrises a test",
      edit("tests/test_add.py", "def test_adds():", '@pytest.mark.parametrize(\n    "a", [1, 2]\n)\ndef test_adds(a):'),
    ],
    ["turns a test into a table", js('test("adds two numbers", ()', 'test.each([[1, 2]])("adds two numbers: %d", (a)')],
    ["deletes a helper", { "test/helper.js": null }],
    [
      "edits the code that a check reads",
      { "src/app.js": "two\n", ...edit("src/lib.rs", "add() {}", "add() { work() }") },
    ],
    [
      "adds a dependency and changes a script that no check runs",
      { "package.json": manifest({ build: "vite" }, { dependencies: { ignore: "1" } }) },
    ],
    [
      "makes a script check more",
      { "package.json": manifest({ test: "node --test && tsc", "lint:js": "eslint src/ test/" }) },
    ],
    ["adds a step to a check's script", edit("scripts/check.sh", "./vet", "./vet\n./more # too")],
    ["edits another make target", edit("Makefile", "mkdocs build", "sphinx")],
    [
      "tightens and reformats the config",
      {
        "tsconfig.json": JSON.stringify({
          include: ["test", "src", "bin"],
          compilerOptions: { target: "ES2023", strict: true, noUnusedLocals: true },
        }),
      },
    ],
    [
      "raises a rule and a threshold",
      { ...edit("eslint.config.js", 'curly: "warn"', 'curly: "error"'), ...edit("pyproject.toml", "80", "90") },
    ],
    [
      "adds a package with its own tsconfig",
      { "packages/b/tsconfig.json": '{ "include": ["src"], "exclude": ["node_modules", "dist"] }' },
    ],
    [
      "updates CI",
      edit(".github/workflows/ci.yml", "@v4\n      - run: npm test", "@v5\n      - run: npm test -- --coverage"),
    ],
  ])("%s", async (_, edits) => {
    expect(await rulesOf(edits)).toEqual([]);
  });
});
