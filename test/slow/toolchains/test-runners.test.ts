// Each test runner's results are read test by test, and compared with the base's.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createWorld } from "../../support/in-process/world.js";
import { hostToolchains, lacks } from "../../support/programs.js";
import { coderDone, lgtm } from "../../support/script.js";
import { readJson } from "../../support/world.js";

const json = JSON.stringify;
const GATE_ONLY = ["--review-profile", "minimal"];
const nodeTests = (...bodies) => `const test = require("node:test");\n${bodies.join("\n")}\n`;
const [passing, failing] = [
  (name) => `test("${name}", () => {});`,
  (name) => `test("${name}", () => { throw new Error("no"); });`,
];

/** For each runner: `old` fails on the base, `kept` passes while the file `value` says 1, and `other` always passes. */
const RUNNERS = {
  "node:test": {
    "package.json": json({ scripts: { test: "node --test" } }),
    "a.test.js": nodeTests(
      failing("old"),
      'test("kept", () => require("assert").equal(require("fs").readFileSync("value", "utf8"), "1"));',
      passing("other"),
    ),
  },
  ...Object.fromEntries(
    [
      ["mocha", "11.7.2", "mocha --bail a.test.js"],
      ["jest", "29.7.0", "npm run nested"],
      ["vitest", "3.2.4", "vitest run --globals --bail 1"],
    ].map(([name, version, script]) => [
      name,
      {
        "package.json": json({
          scripts: { test: script, nested: "jest --bail" },
          devDependencies: { [name]: version },
        }),
        "a.test.js": `const assert = require("assert");
          it("old", () => assert.fail());
          it("kept", () => assert.equal(require("fs").readFileSync("value", "utf8"), "1"));
          it("other", () => assert.equal(process.env.NODE_OPTIONS, undefined));`,
      },
    ]),
  ),
  pytest: {
    "pytest.ini": "[pytest]\naddopts = -x\n",
    "test_a.py":
      'def test_old():\n    assert 0\ndef test_kept():\n    assert open("value").read() == "1"\ndef test_other():\n    pass\n',
  },
  "go test, through make": {
    Makefile: "test:\n\tgo test -failfast ./...\n",
    "go.mod": "module a\n\ngo 1.21\n",
    "a_test.go": `package a\n\nimport (\n\t"os"\n\t"testing"\n)\n\nfunc TestOld(t *testing.T) { t.Fail() }\nfunc TestKept(t *testing.T) {\n\tif b, _ := os.ReadFile("value"); string(b) != "1" {\n\t\tt.Fail()\n\t}\n}\nfunc TestOther(t *testing.T) {}\n`,
  },
  cargo: {
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
    "rust-toolchain.toml": '[toolchain]\nchannel = "stable"\ncomponents = ["rust-analyzer"]\n',
    "src/lib.rs": "#[test]\nfn old() {\n    panic!();\n}\n#[test]\nfn other() {}\n",
    "tests/a.rs": '#[test]\nfn kept() {\n    assert_eq!(include_str!("../value"), "1");\n}\n',
  },
  "any command that writes JUnit XML": {
    justfile: "test:\n    sh run.sh\n",
    "run.sh": `echo "<testsuite><testcase name='old'><failure/></testcase><testcase name='other'/><testcase name='kept'>$(grep -qx 1 value || echo '<failure/>')</testcase></testsuite>" > out.xml; exit 1`,
  },
};

describe.skipIf(lacks("bwrap", "temporal", "go", "cargo-clippy"))("a base with a failing test", () => {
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

  test.each(Object.entries(RUNNERS))("under %s an old failure is excused and a new one blocks", async (_, files) => {
    coding("printf 2 > value", "printf 1 > value; touch greeting.txt");
    const run = await world.run(world.story(), world.repo({ ...files, value: "1" }), GATE_ONLY);
    expect([run.json.develop_status, run.json.rounds], run.stderr).toEqual(["approved", 2]);
    expect(run.stderr).toMatch(/base: check test has 1 failing test, of 3[\s\S]*round 1: coder/);
    expect(testStep(run.json).testResults).toMatchObject({
      failing: [expect.stringMatching(/kept$/i)],
      excused: [expect.stringMatching(/old$/i)],
    });
    expect(world.model.turns[1].prompt).toMatch(/Tests failing:\s+```text\n.*kept\n```/i);
    expect(prText(run.json)).toMatch(/### Tests already failing on the base, and excused \(1\)\s+- `.*old`/i);
  });
});
