import { appendFileSync, chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { StoryClient } from "../../src/client/index.js";
import { startGitHub } from "../support/github.js";
import { freePort, sendJson, serve } from "../support/http.js";
import { createWorld } from "../support/in-process/world.js";
import { namesIn } from "../support/operator.js";
import { lacks, ROOT } from "../support/programs.js";
import { approving } from "../support/script.js";
import { withNpm, writeFiles } from "../support/world.js";

const NODE = { "package.json": JSON.stringify({ scripts: { test: "node index.js" } }), "index.js": "" };

describe.skipIf(lacks("bwrap", "temporal"))("a first run", () => {
  let world;
  let github;
  let hostFile;
  beforeAll(async () => {
    github = await startGitHub();
    world = await createWorld({ env: github.env });
    withNpm(world);
    hostFile = join(world.home, ".config/story-develop/config.toml");
  });
  beforeEach(() => rmSync(hostFile, { force: true }));
  afterAll(() => Promise.all([world?.close(), github?.close()]));

  const statuses = ({ json }) => Object.fromEntries(json.findings.map(({ name, status }) => [name, status]));
  const detailOf = ({ json }, wanted) => json.findings.find(({ name }) => name === wanted).detail;

  test("works after init with one vendor's account, and a dry run before it starts nothing", async () => {
    world.useFullStack();
    const [repo, codexOnly] = [world.repo(NODE), { env: { ANTHROPIC_API_KEY: undefined } }];
    github.host(world, repo);
    const { json } = await world.json(["init", "--yes", "--repo", repo], codexOnly);
    expect(json).toMatchObject({
      ecosystems: ["Node"],
      logged_in: ["codex"],
      forge: expect.stringMatching(/^github acme/),
    });
    expect([json.written, json.todo]).toEqual([[join(repo, ".story-develop.yml"), hostFile], []]);
    expect((await world.json(["init", "--repo", repo], codexOnly)).json.written).toEqual([]);

    const story = world.story();
    const dry = await world.cli(["run", story, "--repo", repo, "--dry-run", "--max-cost-usd", "9"], codexOnly);
    expect(dry.stdout, dry.stderr).toMatch(
      /base +main at.*pull request on acme.*up to \$9.00 for this run.*5 rounds.*security +codex +default.*test +required +detected +npm/s,
    );
    expect([dry.exitCode, existsSync(join(world.env.STORY_DEVELOP_HOME, "service/service.json"))]).toEqual([0, false]);
    const refused = await world.run(
      story,
      repo,
      ["--dry-run", "--only-tool", "claude", "--model", "claude=opus"],
      codexOnly,
    );
    expect([refused.exitCode, refused.json.problems]).toEqual([
      20,
      [expect.stringContaining("No credentials for claude")],
    ]);

    const doctor = await world.json(["doctor", "--repo", repo], codexOnly);
    expect([doctor.exitCode, statuses(doctor)], JSON.stringify(doctor.json)).toMatchObject([
      0,
      {
        Temporal: "ok",
        sandbox: "ok",
        codex: "ok",
        claude: "skipped",
        "codex credentials": "ok",
        forge: "ok",
        "check test": "ok",
        "check lint": "skipped",
      },
    ]);
    expect(doctor.stderr).toContain("base: running test: npm run test");
    expect([
      world.model.turns,
      (await world.json(["list"])).json,
      namesIn(join(world.env.STORY_DEVELOP_HOME, "credentials")),
    ]).toEqual([[], [], []]);
    world.script(approving());
    const run = await world.run(story, repo, ["--no-watch"], codexOnly);
    expect([run.json.develop_status, run.json.pr_url], run.stderr).toEqual([
      "approved",
      expect.stringContaining("/pull/1"),
    ]);
    appendFileSync(story, "\nAnd in French.\n");
    expect(await world.run(story, repo, ["--dry-run"], codexOnly)).toMatchObject({
      exitCode: 20,
      json: {
        notices: expect.arrayContaining([expect.stringContaining(`has run ${run.json.run_id}`)]),
        problems: [expect.stringContaining("The story was edited")],
      },
    });
    const stateLost = { env: { ...codexOnly.env, STORY_DEVELOP_HOME: world.folder("state") } };
    expect(await world.run(story, repo, ["--dry-run"], stateLost)).toMatchObject({
      exitCode: 20,
      json: { problems: [expect.stringContaining("already has an open PR")] },
    });
  });

  test("a dry run and a run both refuse a branch prefix that is itself a branch", async () => {
    const [story, repo] = [
      world.story(),
      world.repo({ ...NODE, ".story-develop.yml": "develop_branch_prefix: main/" }),
    ];
    const flags = ["--no-pr", "--only-tool", "claude", "--model", "claude=opus"];
    const clash = expect.stringContaining('The branch "main" exists, so git cannot create "main/');
    expect(await world.run(story, repo, [...flags, "--dry-run"])).toMatchObject({
      exitCode: 20,
      json: { problems: [clash] },
    });
    expect(await world.run(story, repo, flags)).toMatchObject({ exitCode: 20, stderr: clash });
  });

  test("init asks only for what it cannot find, and keeps what the host's file has", async () => {
    const own = '# Mine\n[story_develop.default_models]\nclaude = "sonnet"\n\n[orchestrator]\nlog_level = "debug"\n';
    writeFiles("/", { [hostFile]: own });
    const [repo, asked] = [world.repo({ "app.c": "" }), []];
    const client = new StoryClient({ env: world.env });
    await client.init({ repo, ask: async (question) => (asked.push(question) === 1 ? 'grep -q "x: #" a' : "no") });
    expect(asked.filter((question) => !question.includes("after a reboot"))).toEqual([
      expect.stringContaining("No test command"),
    ]);
    expect(readFileSync(hostFile, "utf8")).toBe(own);
    const { checks, panel, problems } = await client.explain({ repo });
    expect([checks.find(({ name }) => name === "test").commands, panel.map(({ model }) => model), problems]).toEqual([
      ['grep -q "x: #" a'],
      ["default", "sonnet"],
      [],
    ]);
  });

  test("init turns no check off, and says what to set where nothing tests the code", async () => {
    const linted = JSON.stringify({ scripts: { test: "node index.js", lint: "true" } });
    const repo = world.repo({
      "api/package.json": linted,
      "api/index.js": "",
      "web/package.json": NODE["package.json"],
      "web/index.js": "",
    });
    const { json } = await world.json(["init", "--yes", "--repo", repo]);
    expect([json.todo, json.checks.filter((line) => line.startsWith("lint"))]).toEqual([
      [],
      ["lint: (cd api && npm run lint)"],
    ]);
    expect(readFileSync(join(repo, ".story-develop.yml"), "utf8")).not.toContain("develop_check_states");
    const untested = await world.json(["init", "--yes", "--repo", world.repo({ "app.c": "" })]);
    expect(untested.json.todo).toEqual([expect.stringContaining("Set develop_test_command")]);
  });

  test("doctor fails on what would have every run refused, though no check does", async () => {
    const repo = world.repo();
    world.git(repo, "config", "commit.gpgsign", "true");
    world.git(repo, "config", "gpg.program", "false");
    const { json } = await world.json(["doctor", "--repo", repo]);
    expect(json.findings.flatMap(({ status, detail }) => (status === "fail" ? detail : []))).toEqual([
      expect.stringContaining("Cannot commit"),
    ]);
  });

  test("doctor gives the fix for each thing that is wrong, and looks at the rest all the same", async () => {
    const vendor = await serve((_, response) => sendJson(response, 401, {}));
    const repo = world.repo({
      ".story-develop.yml":
        "develop_check_commands: { lint: no-such-linter, test: echo 3 failed; false, sast: 'false' }\n",
    });
    github.host(world, repo);
    const env = {
      ANTHROPIC_BASE_URL: vendor.url,
      OPENAI_API_KEY: undefined,
      GITHUB_TOKEN: "dummy-read-only-token",
      LITHOS_URL: `http://127.0.0.1:${await freePort()}`,
    };
    const doctor = await world.json(["doctor", "--repo", repo], { env });
    await vendor.close();
    const fixes = {
      "claude credentials": /refuses the key/,
      "codex credentials": /codex login/,
      forge: /cannot push.*GITHUB_TOKEN/,
      tracker: /lithos_url/,
      "check lint": /no-such-linter is not installed.*Install no-such-linter/,
      "check test": /fails, with no result for each test, on the base.*3 failed/s,
    };
    expect([
      doctor.exitCode,
      doctor.json.findings.flatMap(({ name, status }) => (status === "fail" ? name : [])),
    ]).toEqual([1, Object.keys(fixes)]);
    for (const [name, fix] of Object.entries(fixes)) expect(detailOf(doctor, name)).toMatch(fix);
    expect(statuses(doctor)["check sast"]).toBe("warn");
    const noEngine = await world.json(["doctor", "--repo", world.root, "--sandbox", "docker"]);
    expect(statuses(noEngine)).toMatchObject({ repo: "fail", sandbox: "fail", checks: "skipped" });
  });

  test("init and doctor try bubblewrap, and name the fix for Ubuntu's AppArmor rule", async () => {
    const tools = world.folder("tools");
    // What bwrap prints on Ubuntu 24.04 as it is installed.
    writeFiles(tools, { bwrap: "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n" });
    chmodSync(join(tools, "bwrap"), 0o755);
    const [repo, env] = [world.repo(NODE), { PATH: `${tools}:${world.env.PATH}` }];
    const fix = expect.stringMatching(/Permission denied.*AppArmor.*apparmor_parser -r/s);
    expect((await world.json(["init", "--repo", repo], { env })).json).toMatchObject({ sandbox: null, todo: [fix] });
    expect(detailOf(await world.json(["doctor", "--repo", repo], { env }), "sandbox")).toEqual(fix);
  });

  test("a command is also found under develop", async () => {
    const [plain, prefixed] = await Promise.all([world.json(["list"]), world.json(["develop", "list"])]);
    expect([prefixed.exitCode, prefixed.json]).toEqual([0, plain.json]);
  });

  test.skipIf(lacks("script"))("doctor has colour on a terminal, unless NO_COLOR is set", async () => {
    const command = `node ${join(ROOT, "bin/story-develop.js")} doctor --no-checks --sandbox docker`;
    const onTerminal = (env) =>
      execa("script", ["-qec", command, "/dev/null"], {
        cwd: world.root,
        env: { ...world.env, TERM: "xterm-256color", ...env },
        extendEnv: false,
        reject: false,
        stdin: "ignore",
      });
    const outputs = await Promise.all([{}, { NO_COLOR: "1" }].map(onTerminal));
    expect(outputs.map(({ stdout }) => [stdout.includes("to fix"), stdout.includes("\x1b[3")])).toEqual([
      [true, true],
      [true, false],
    ]);
  });

  test("every command's help has an example, and the manual names each command and flag", async () => {
    const manual = namesIn(join(ROOT, "docs/reference"))
      .flatMap((name) => (name.endsWith(".md") ? readFileSync(join(ROOT, "docs/reference", name), "utf8") : []))
      .join("\n");
    const [unexplained, queue] = [[], [[]]];
    for (const words of queue) {
      const { stdout } = await world.cli([...words, "--help"]);
      const [about, example] = stdout.split("\nExample:\n");
      const commands = [...about.matchAll(/^ {2}(?!help)([a-z][a-z-]+)(?: [[<]| {2})/gm)].map(([, name]) => name);
      if (/^Usage:.*\[command\]/.test(about)) queue.push(...commands.map((name) => [...words, name]));
      const flags = [...about.matchAll(/^ {2}(?:-\w, )?(--(?!help|version)[\w-]+)/gm)].map(([, flag]) => flag);
      if (!example?.includes("story-develop")) unexplained.push(`${words.join(" ")}: an example`);
      for (const name of [...words.slice(-1), ...flags])
        if (!new RegExp(`[\` ]${name}(?![\\w-])`).test(manual)) unexplained.push(`${words.join(" ")}: ${name}`);
    }
    expect([queue.length > 40, unexplained]).toEqual([true, []]);
  });
});
