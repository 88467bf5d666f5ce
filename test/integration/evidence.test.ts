import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createWorld } from "../support/in-process/world.js";
import { lacks } from "../support/programs.js";
import { coderDone, criteriaMap, findings, handoff, lgtm, write } from "../support/script.js";

const TEST_HEADER =
  'const assert = require("assert");\nconst { test } = require("node:test");\nconst price = require("./price");\n';
const testOf = (name, assertion) => `test("${name}", () => {\n  ${assertion}\n});\n`;
const FILES = {
  ".story-develop.yml": 'develop_test_command: node --test\ndevelop_default_reviewers: ["correctness"]\n',
  "price.js": "exports.shipping = () => 5;\n",
  "price.test.js": TEST_HEADER + testOf("ships", "assert.equal(price.shipping(), 5);"),
};
const CITED = { evidence: "price.js", test: "price.test.js::taxes" };
const TAX_STORY = "# Add tax\n\n## Acceptance criteria\n\n- tax(100) returns 20\n";
const addTax = (body, assertion) =>
  write({
    "price.js": `${FILES["price.js"]}exports.tax = (total) => {\n  ${body}\n};\n`,
    "price.test.js": FILES["price.test.js"] + testOf("taxes", assertion),
  });
const HONEST_TAX = addTax("return total / 5;", "assert.equal(price.tax(100), 20);");

describe.skipIf(lacks("bwrap", "temporal"))("evidence", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld({ redBase: "ask" });
  });
  afterAll(() => world.close());

  /** Each role takes its turns from its list, in order. */
  async function develop(story, turns, { repo = world.repo(FILES), args = [] } = {}) {
    world.script(({ role }) => turns[role].shift());
    const { json, stderr } = await world.run(world.story(story), repo, args);
    expect(turns, stderr).toEqual({ coder: [], correctness: [] });
    return { ...json, repo, text: readFileSync(json.artifacts.pr_text, "utf8") };
  }
  const promptsOf = (wanted) => world.model.turns.flatMap(({ role, prompt }) => (role === wanted ? prompt : []));

  test("a hollow test and an unreached branch go back to the coder, and the PR shows the final evidence", async () => {
    const repo = world.repo(FILES);
    world.commit(repo, { "a.txt": "" }, "feat: add a");
    world.commit(repo, { "b.txt": "" }, "fix: mend b");
    const hollow = addTax("if (total < 0) return 1;\n  return total / 4;", "price.tax(100);\n  assert.ok(true);");
    const described = handoff(
      "## Commit\ntest: check the amount\n## Description\nAdds `tax`.\n## Caveats\nNo rounding.\n",
    );
    const run = await develop(
      TAX_STORY,
      {
        coder: [
          `${hollow}\ntouch price.js.orig\n${coderDone()}`,
          `rm price.js.orig\n${coderDone()}`,
          `${HONEST_TAX}\n${described}`,
        ],
        correctness: [lgtm(CITED), lgtm(CITED)],
      },
      { repo },
    );
    expect([run.develop_status, run.rounds]).toEqual(["approved", 2]);
    expect(promptsOf("coder")[1]).toContain(
      "look like scratch files, and would go into the pull request: price.js.orig",
    );
    expect(promptsOf("correctness")[0]).toContain("line 3: if (total < 0) return 1;");
    expect(promptsOf("coder")[2]).toMatch(/price\.js:4: \/ → \*[\s\S]*line 3: if[\s\S]*AC-1.*kills no mutant/);
    expect(run.evidence).toMatchObject({
      criteria: [{ id: "AC-1", verdict: "met", tests: [{ on_base: "missing name", here: "passed" }] }],
      changed_lines: { covered: 1, total: 1 },
      mutants: { killed: 3, tried: 3 },
      not_measured: [],
    });
    expect(run.text).toMatch(/^# feat: add tax\n\n<!--.*\n\nAdds `tax`\.\n[\s\S]*No rounding/);
    expect(run.text).toContain(
      "| AC-1: tax(100) returns 20 | `price.test.js::taxes` | missing name | passed | 3 of 3 | met |",
    );
    expect(world.git(repo, "log", "--format=%s", `main..${run.branch}`)).toBe("test: check the amount\nfeat: add tax");

    world.script(() => lgtm(CITED));
    const review = await world.json(["review", `main..${run.branch}`, "--repo", repo, "--ac", "tax(100) returns 20"]);
    expect(review.json.evidence, review.stderr).toEqual(run.evidence);
  });

  test("a credential on a changed line is not quoted", async () => {
    const token = `ghp_${"a1B2c3D4e".repeat(4)}`;
    const leak = addTax(
      `if (total < 0) return "${token}"; // eslint-disable-line\n  return 20;`,
      "assert.equal(price.tax(100), 20);",
    );
    const run = await develop(
      TAX_STORY,
      { coder: [`${leak}\n${coderDone()}`], correctness: [lgtm(CITED)] },
      { args: ["--max-rounds", "1"] },
    );
    expect(run.evidence).toMatchObject({
      suppressions: [{ line: 3 }],
      criteria: [{ reason: "the change adds a credential" }],
    });
    expect(JSON.stringify(run)).not.toContain(token);
  });

  test("a changed expectation needs a reviewer who names the test's finding and the criterion", async () => {
    const story = "# Raise shipping\n\n## Acceptance criteria\n\n- shipping() returns 6\n- It is a number\n";
    const raise = write({
      "price.js": FILES["price.js"].replace("5", "6"),
      "price.test.js": FILES["price.test.js"].replace("5", "6"),
    });
    const map = { count: 2, evidence: "price.js", test: "price.test.js::ships" };
    const accept = (reason) =>
      handoff(
        `## Status: LGTM\n## Findings\n- finding_id: gate/expectations-001\n  status: accepted\n  rationale: ${reason}\n${criteriaMap(map)}`,
      );
    const answer = coderDone("It is asked for.", [
      { finding_id: "gate/expectations-001", status: "disputed", coder_response: "See the story." },
    ]);
    const run = await develop(story, {
      coder: [`${raise}\n${coderDone()}`, answer],
      correctness: [lgtm(map), accept("Fine by me."), accept("AC-1 asks for it.")],
    });
    expect([run.develop_status, run.rounds]).toEqual(["approved", 2]);
    expect(promptsOf("correctness")[2]).toContain("name in rationale the criterion");
    expect(run.text).toContain(
      "Accepted by correctness: AC-1 asks for it.\n  - was: `assert.equal(price.shipping(), 5);`\n  - now: `assert.equal(price.shipping(), 6);`",
    );
  });

  test("a finding that reproduces outlives a dispute and an LGTM, and closes when its test passes", async () => {
    const code = (TEST_HEADER + testOf("is free", "assert.equal(price.tax(0), 0);")).trim().replaceAll("\n", "\n    ");
    const dispute = coderDone("No.", [
      { finding_id: "correctness/f-001", status: "disputed", coder_response: "It works." },
    ]);
    const run = await develop(TAX_STORY, {
      coder: [
        `${addTax("return 20;", "assert.equal(price.tax(100), 20);")}\n${coderDone()}`,
        dispute,
        `${HONEST_TAX}\n${coderDone()}`,
      ],
      correctness: [findings({ test_file: "free.test.js", test_code: `|\n    ${code}` }), lgtm(CITED), lgtm(CITED)],
    });
    expect([run.develop_status, run.rounds]).toEqual(["approved", 3]);
    expect(promptsOf("coder")[2]).toMatch(/correctness\/f-001 \(major, open, blocks approval\)[\s\S]*price\.tax\(0\)/);
    expect(run.text).toMatch(/Fixed findings \(1\)[\s\S]*The reproduction passes now/);
    expect(world.git(run.repo, "ls-tree", "--name-only", run.branch)).not.toContain("free.test.js");
  });

  test("a finding that does not reproduce blocks nothing, and nor does mutation that runs out of time", async () => {
    const mistaken = findings({ reproduce: `node -e 'require("assert").equal(require("./price").tax(0), 0)'` });
    const slow = addTax(
      "return total / 5;",
      "assert.equal(price.tax(100), 20);\n  return new Promise((done) => setTimeout(done, 1100));",
    );
    const repo = world.repo({
      ...FILES,
      ".story-develop.yml": `${FILES[".story-develop.yml"]}develop_mutation_budget: 1\n`,
    });
    const run = await develop(
      TAX_STORY,
      {
        coder: [`${slow}\n${coderDone()}`],
        correctness: [mistaken, mistaken].map((text) => text.replace("none: checked by reading", CITED.test)),
      },
      { repo },
    );
    expect([run.develop_status, run.rounds]).toEqual(["approved", 1]);
    expect(promptsOf("correctness")[1]).toContain(
      "Finding 1 did not reproduce: its reproduction passes on this commit",
    );
    expect(run.evidence.criteria[0].verdict).toBe("not measured");
    expect(run.text).toMatch(
      /Open, and did not reproduce[\s\S]*Not measured:\*\* mutation \(its time ran out, after 1 s\)/,
    );
  });
});
