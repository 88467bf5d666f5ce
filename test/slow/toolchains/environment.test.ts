// What passes in the checkout passes in the sandbox: the project's own tools, its git state, and its dependencies.
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startGitea } from "../../support/gitea.js";
import { createWorld } from "../../support/in-process/world.js";
import { prompted } from "../../support/operator.js";
import { hostToolchains, lacks } from "../../support/programs.js";
import { coderDone, write } from "../../support/script.js";
import { writeFiles } from "../../support/world.js";

const json = JSON.stringify;

describe.skipIf(lacks("bwrap", "temporal", "gitea", "go", "mvn", "micromamba"))("a project's environment", () => {
  let world;
  let gitea;
  beforeAll(async () => {
    gitea = await startGitea();
    world = await createWorld({ env: gitea.env, redBase: "ask" });
    Object.assign(world.env, hostToolchains(world));
  });
  afterAll(() => Promise.all([world.close(), gitea.close()]));

  /** One round with the gate as the only judge. */
  async function develop(repo, coder = "touch greeting.txt", args = [], env = {}) {
    world.script(() => `${coder}\n${coderDone()}`);
    const run = await world.run(
      world.story(),
      repo,
      ["--review-profile", "minimal", "--max-rounds", "1", "--no-pr", ...args],
      { env },
    );
    return { ...run, status: run.json.develop_status, output: world.model.turns[0]?.output };
  }
  const testedBy = (command) => ["--test-command", command];

  test("a suite sees no variable of ours, and has the tags, the base's refs and an author", async () => {
    const repo = world.repo();
    world.git(repo, "tag", "-a", "v1.2.3", "-m", "Release");
    const script = [
      'test -z "$NO_COLOR$CI$GIT_CONFIG_COUNT$NODE_OPTIONS"',
      'test "$TZ/$LANG" = Asia/Tokyo/C',
      "git describe --tags | grep v1.2.3",
      "git diff origin/main main origin/HEAD",
      "cd /tmp && git init && git commit --allow-empty -m x",
    ];
    const run = await develop(repo, undefined, testedBy(script.join(" && ")), { TZ: "Asia/Tokyo", LANG: "C" });
    expect(run.status, run.stderr).toBe("approved");
  });

  test("an ignored file is copied only when a setting names it, and is neither committed nor shown", async () => {
    const repo = world.repo({ ".gitignore": ".env\n" });
    writeFiles(repo, { ".env": "DB_PASSWORD=Sw0rdfish-77\n" });
    const reads = testedBy("cat .env");
    expect((await develop(repo, undefined, reads)).status).toBe("needs_decision");
    const run = await develop(repo, "cat .env; echo '!.env' > .gitignore", [...reads, "--copy-file", ".env"]);
    expect([run.status, world.git(repo, "diff", "--name-only", "main", run.json.branch)], run.stderr).toEqual([
      "approved",
      ".gitignore",
    ]);
    expect(run.output).toContain("DB_PASSWORD=");
    expect(readFileSync(join(run.json.run_dir, "steps/round_01_check_test.json"), "utf8")).toContain(
      "DB_PASSWORD=[redacted]",
    );
    expect((await develop(repo, undefined, [...reads, "--copy-file", "absent.env"])).stderr).toMatch(
      /names absent.env, which .* does not have/,
    );
  });

  test("a source file that .gitignore swallows is told to the coder and listed in the PR", async () => {
    const files = write({ "web/lib/view.js": "", "dist/bundle.js": "", "web/app.js": "" });
    const run = await develop(world.repo({ ".gitignore": "lib/\ndist/\n" }), files, testedBy("true"));
    expect(prompted(world)).toEqual(["coder 1", "coder 1"]);
    expect(world.model.turns[1].prompt).toContain("out of the commit: web/lib/view.js. ");
    expect(readFileSync(run.json.artifacts.pr_text, "utf8")).toMatch(/Not in this PR:.*`web\/lib\/view.js`/);
  });

  test("a private git dependency and a submodule are fetched by the host, whose token stays outside", async () => {
    const library = world.repo({
      "package.json": json({ name: "library", version: "1.0.0" }),
      "index.js": "module.exports = 7;",
    });
    const { name } = await gitea.host(world, library);
    const repo = world.repo({
      "package.json": json({
        scripts: { test: "node a.js" },
        dependencies: { library: `git+${gitea.url}/operator/${name}.git#main` },
      }),
      "a.js": 'require("assert").equal(require("library") + require("./vendor/copy"), 14);',
      ".gitmodules": `[submodule "copy"]\n\tpath = vendor/copy\n\turl = ../${name}.git\n`,
    });
    world.git(
      repo,
      "update-index",
      "--add",
      "--cacheinfo",
      `160000,${world.git(library, "rev-parse", "HEAD")},vendor/copy`,
    );
    world.git(repo, "commit", "-m", "Add a submodule");
    await gitea.host(world, repo);
    // The broker would redact it in what the model says.
    const backwards = [...gitea.token].reverse().join("");
    const run = await develop(
      repo,
      `touch greeting.txt; env; grep -r "$(echo ${backwards} | rev)" /story ~ | wc -l | sed 's/^/found /'`,
    );
    expect(run.status, run.stderr).toBe("approved");
    expect([run.output.includes(gitea.token), /found \d+/.exec(run.output)?.[0]]).toEqual([false, "found 0"]);
  });

  test("a version that a version manager has is used by the checks and the coder, through a chain of links", async () => {
    const [real, hop] = [world.folder("real"), world.folder("hop")];
    writeFiles(real, {
      "bin/java": "",
      "bin/javac": '#!/bin/sh\necho "javac $(cat "$(dirname "$(readlink -f "$0")")/../lib/version")"',
      "lib/version": "98.0.1",
    });
    execaSync("chmod", ["+x", join(real, "bin/javac")]);
    const installed = join(world.home, ".asdf/installs/java/acme-98.0.1/bin");
    for (const folder of [hop, installed]) mkdirSync(folder, { recursive: true });
    symlinkSync(join(real, "bin/javac"), join(hop, "javac"));
    symlinkSync(join(hop, "javac"), join(installed, "javac"));
    const run = await develop(
      world.repo({ ".tool-versions": "java acme-98.0.1\n" }),
      "javac | tee said",
      testedBy("javac | grep 98"),
    );
    expect([run.status, run.output], run.stderr).toEqual(["approved", expect.stringContaining("javac 98.0.1")]);
    expect(run.stderr).toContain("tools: java 98.0.1 (asdf)");
  });

  test("a version that cannot be had is refused before any turn, by the dry run and doctor too", async () => {
    const repo = world.repo({ ".nvmrc": "99\n" });
    const refusal =
      /\.nvmrc asks for node 99, which cannot be had: the sandbox has \d.*conda-forge has no such version.*--toolchain node=VERSION/;
    for (const flags of [[], ["--dry-run"]])
      expect(await develop(repo, undefined, [...testedBy("true"), ...flags])).toMatchObject({
        exitCode: 20,
        output: undefined,
        stderr: expect.stringMatching(refusal),
      });
    expect((await world.cli(["doctor", "--repo", repo])).stdout).toMatch(refusal);
    expect((await develop(repo, undefined, [...testedBy("true"), "--toolchain", "node=any"])).status).toBe("approved");
  });

  const nodeProject = (manifest, check, more = {}) => ({
    "package.json": json({
      name: "app",
      scripts: { test: "node check.js" },
      dependencies: { "is-number": "7.0.0" },
      ...manifest,
    }),
    "check.js": `require("is-number"); require("assert").match(\`\${process.version} \${process.env.npm_config_user_agent}\`, ${check});`,
    ...more,
  });

  test.each([
    [
      "Node from .nvmrc, and pnpm",
      nodeProject({ packageManager: "pnpm@9.15.0" }, "/^v22.* pnpm.9.15.0/", { ".nvmrc": "22\n" }),
    ],
    ["Yarn 4", nodeProject({ packageManager: "yarn@4.5.3" }, "/ yarn.4.5.3/")],
    ["bun", nodeProject({ packageManager: "bun@1.2.21" }, "/ bun.1.2.21/")],
    [
      "Python from .python-version, and uv with a dependency group",
      {
        ".python-version": "3.13\n",
        "pyproject.toml":
          '[project]\nname = "app"\nversion = "1"\n[dependency-groups]\ntests = ["pytest"]\n[tool.uv.workspace]\n',
        "test_a.py": "import sys\ndef test_version():\n    assert sys.version_info[:2] == (3, 13)\n",
      },
    ],
    [
      "Go from the proxy",
      {
        "go.mod": "module a\n\ngo 1.24\n",
        ".go-version": "1.24.4\n",
        "a_test.go":
          'package a\n\nimport (\n\t"runtime"\n\t"testing"\n)\n\nfunc TestVersion(t *testing.T) {\n\tif runtime.Version() != "go1.24.4" {\n\t\tt.Fail()\n\t}\n}\n',
      },
    ],
  ])("%s is installed, and runs the tests", async (_, files) => {
    const repo = world.repo(files);
    const run = await develop(repo);
    expect(run.status, run.stderr).toBe("approved");
    expect(world.git(repo, "diff", "--name-only", "main", run.json.branch)).toBe("greeting.txt");
  });

  test("a prepare script may install git hooks, and what it builds is built again for each commit", async () => {
    const scripts = {
      prepare: "git config core.hooksPath hooks && mkdir dist && cp index.js dist/",
      test: "node dist/index.js",
    };
    const repo = world.repo({ ...nodeProject({ scripts }, "/./"), "index.js": "" });
    const run = await develop(repo, "echo 'throw 1' > index.js");
    expect(run.stderr).toMatch(/base: check test passed[\s\S]*round 1: check test failed/);
  });

  test("a devcontainer's setup is run, and left out if it cannot work here", async () => {
    const config = { image: "acme/dev:1", onCreateCommand: "exit 3", postCreateCommand: "touch made" };
    const run = await develop(world.repo({ ".devcontainer.json": json(config) }), undefined, testedBy("test -e made"));
    expect(run.status, run.stderr).toBe("approved");
    expect(run.stderr).toMatch(/acme\/dev:1, is not used[\s\S]*"exit 3" fails on the base commit, and is left out/);
  });

  const JAVA = {
    "src/main/java/App.java": "public class App { static int one() { return 1; } }",
    "src/test/java/AppTest.java": `public class AppTest {
      @org.junit.Test public void isOne() { org.junit.Assert.assertEquals(1, App.one()); }
      @org.junit.Test public void old() { org.junit.Assert.fail(); }
      @org.junit.Test public void other() {}
    }`,
  };
  const junit =
    "<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>";

  test.each([
    [
      "Maven",
      {
        "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version><properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties><dependencies>${junit}</dependencies></project>`,
      },
    ],
    [
      "Gradle",
      {
        "build.gradle":
          "plugins { id 'java' }\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n",
        "gradle/wrapper/gradle-wrapper.properties":
          "distributionUrl=https\\://services.gradle.org/distributions/gradle-8.11.1-bin.zip\n",
      },
    ],
  ])("under %s, Java that does not compile is stopped, and an old failing test is excused", async (_, files) => {
    const repo = world.repo({ ...JAVA, ...files });
    const source = "src/main/java/App.java";
    world.script(
      ({ round }) => `${write({ [source]: round === 1 ? "class App {" : `${JAVA[source]}\n` })}\n${coderDone()}`,
    );
    const run = await world.run(world.story(), repo, ["--review-profile", "minimal"]);
    expect([run.json.develop_status, run.json.rounds], run.stderr).toEqual(["approved", 2]);
    expect(run.stderr).toMatch(
      /round 1: check test failed[\s\S]*round 2: check test passed; 1 test already failing on the base/,
    );
  });
});
