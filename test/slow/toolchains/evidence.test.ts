// The runners that the gate benchmark has no project for.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createWorld } from "../../support/in-process/world.js";
import { hostToolchains, lacks } from "../../support/programs.js";
import { approving, write } from "../../support/script.js";

const junitTest = (name, assertion) =>
  `public class ${name} {\n  @org.junit.Test\n  public void works() {\n    org.junit.Assert.${assertion};\n  }\n}\n`;

const OWN_RUNNER = `const cases = require("fs").readdirSync("tests").flatMap((file) => Object.entries(require("./tests/" + file)));
const xml = cases.map(([name, test]) => {
  try {
    test();
    return \`<testcase name="\${name}"/>\`;
  } catch (error) {
    process.exitCode = 1;
    return \`<testcase name="\${name}"><failure type="\${error.name}"/></testcase>\`;
  }
});
require("fs").writeFileSync("report.xml", \`<testsuite>\${xml.join("")}</testsuite>\`);
`;

const RUNNERS = {
  Gradle: {
    base: {
      "build.gradle":
        "plugins { id 'java' }\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n",
      "gradle/wrapper/gradle-wrapper.properties":
        "distributionUrl=https\\://services.gradle.org/distributions/gradle-8.11.1-bin.zip\n",
      ".story-develop.yml": "develop_mutation_budget: 600\n",
      "src/main/java/App.java": "class App {}\n",
      "src/test/java/AppTest.java": junitTest("AppTest", "assertNotNull(new App())"),
    },
    change: {
      "src/main/java/Square.java": "class Square {\n  static int of(int n) {\n    return n * n;\n  }\n}\n",
      "src/test/java/SquareTest.java": junitTest("SquareTest", "assertEquals(4, Square.of(2))"),
    },
    cited: "src/test/java/SquareTest.java::works",
  },
  "any command that writes JUnit XML": {
    base: {
      ".story-develop.yml": "develop_test_command: node run.js\n",
      "run.js": OWN_RUNNER,
      "tests/old.js": "exports.old = () => {};\n",
    },
    change: {
      "square.js": "exports.of = (n) => n * n;\n",
      "tests/square.js": 'exports.squares = () => require("assert").equal(require("../square").of(2), 4);\n',
    },
    cited: "tests/square.js::squares",
  },
};

describe.skipIf(lacks("bwrap", "temporal"))("evidence", () => {
  let world;
  beforeAll(async () => {
    world = await createWorld({ redBase: "ask" });
    Object.assign(world.env, hostToolchains(world));
  });
  afterAll(() => world.close());

  test.each(Object.entries(RUNNERS))("is gathered under %s", async (_, { base, change, cited }) => {
    world.script(approving({ coder: write(change), test: cited }));
    const story = world.story("# Add squares\n\n## Acceptance criteria\n\n- The square of 2 is 4\n");
    const { json, stderr } = await world.run(story, world.repo(base), ["--max-rounds", "1"]);
    expect(json.evidence, stderr).toMatchObject({
      criteria: [{ verdict: "met", tests: [{ here: "passed" }] }],
      changed_lines: { covered: 1, total: 1 },
      mutants: { killed: 1, tried: 2, survivors: [{ from: "*", to: "+" }] },
      not_measured: [],
    });
  });
});
