// Embedded Temporal, an external one, and the fetching of the temporal binary.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TestWorkflowEnvironment } from "@temporalio/testing";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { isRunning } from "../../../src/host/processes.js";
import { ensureTemporalBinary } from "../../../src/service/temporal-binary.js";
import { eventually, freePort, serve } from "../../support/http.js";
import { hold, listSupervisors, untilState } from "../../support/operator.js";
import { processesWith, signalAll, withDescendants } from "../../support/processes.js";
import { findProgram, lacks, ROOT } from "../../support/programs.js";
import { approving } from "../../support/script.js";
import { createWorld, KEYS, writeFiles } from "../../support/world.js";

const ONE_REVIEWER = ["--reviewer", "security"];

let world;
beforeAll(async () => {
  world = await createWorld();
});
afterAll(() => world.close());

const holdCoder = () => hold(world, approving());
const roles = () => world.model.turns.map(({ role }) => role);

describe.skipIf(lacks("bwrap", "temporal"))("the embedded service", () => {
  test("is started once for commands running at once, holds no credential, and is ended by stop", async () => {
    const { release } = holdCoder();
    const runs = [1, 2].map(() => world.run(world.story(), world.repo(), ONE_REVIEWER));
    await eventually(() => world.model.turns.length === 2, "both coders");
    const { watchdog, server, worker, uiPort } = world.service();
    const servers = processesWith(join(world.env.STORY_DEVELOP_HOME, "service/temporal.db")).map(Number);
    expect(servers.toSorted()).toEqual(withDescendants([server.pid]).toSorted());
    for (const { pid } of [watchdog, server, worker])
      expect(readFileSync(`/proc/${pid}/environ`, "utf8")).not.toContain("dummy-");
    expect((await fetch(`http://127.0.0.1:${uiPort}/`)).status).toBe(200);
    release();
    expect((await Promise.all(runs)).map(({ exitCode }) => exitCode)).toEqual([0, 0]);

    expect(await world.json(["stop"])).toMatchObject({ exitCode: 0, json: { stopped: true } });
    expect([await isRunning(server), await isRunning(worker)]).toEqual([false, false]);
    expect(await world.json(["stop"])).toMatchObject({ exitCode: 0, json: { stopped: false } });
  });

  test("a detached run's turn outlives stop, and the same command takes it up", async () => {
    const { release, reached } = holdCoder();
    const [story, repo] = [world.story(), world.repo()];
    const { exitCode, json } = await world.run(story, repo, [...ONE_REVIEWER, "--detach"]);
    expect([exitCode, json.develop_status, json.branch]).toEqual([0, null, `add-a-greeting-${json.run_id}`]);
    await reached();
    expect(statSync(join(world.env.STORY_DEVELOP_HOME, "credentials", `${json.task_id}.json`)).mode & 0o777).toBe(
      0o600,
    );
    await world.cli(["stop"]);
    release();
    expect(await world.run(story, repo, ONE_REVIEWER)).toMatchObject({ exitCode: 0, json: { run_id: json.run_id } });
    expect(roles()).toEqual(["coder", "security"]);
  });

  test.each([
    ["is older", { build: { version: "0.0.9", builtAt: 0 }, entry: process.execPath }, false],
    ["has been rolled back", { build: { version: "99.0.0", builtAt: 0 } }, false],
    ["has lost its Node", { node: "/gone/node" }, false],
    ["has been uninstalled", { entry: "/gone/story-develop.js" }, false],
    ["is newer, and installed elsewhere", { build: { version: "99.0.0", builtAt: 0 }, entry: process.execPath }, true],
  ])("keeps the port, and decides on a service that %s", async (_, differences, isKept) => {
    const before = world.service();
    const record = join(world.env.STORY_DEVELOP_HOME, "service/service.json");
    writeFileSync(record, JSON.stringify({ ...before, watchdog: { ...before.watchdog, ...differences } }));
    world.script(approving());
    expect((await world.run(world.story(), world.repo(), ONE_REVIEWER)).exitCode).toBe(0);
    expect([await isRunning(before.worker), world.service().port]).toEqual([isKept, before.port]);
  });

  test("the package's exports drive a story, and refuse bad input with an InputError", async () => {
    const { InputError, StoryClient } = await import("story-develop");
    const client = new StoryClient({ env: world.env });
    world.script(approving());
    try {
      await expect(client.run({ story: { description: " " }, repo: world.repo() })).rejects.toBeInstanceOf(InputError);
      const story = await client.run({
        story: { file: world.story() },
        repo: world.repo(),
        settings: { reviewers: ["security"] },
      });
      expect(await story.stopped()).toMatchObject({
        phase: "delivered",
        developStatus: "approved",
        result: { exit_code: 0 },
      });
    } finally {
      await client.close();
    }
  });

  test("a terminal gets one live line with the round, stage, time and cost", async () => {
    world.script(approving());
    const command = [
      process.execPath,
      join(ROOT, "bin/story-develop.js"),
      "run",
      world.story(),
      "--repo",
      world.repo(),
      ...ONE_REVIEWER,
    ].join(" ");
    const { stdout } = await execa("script", ["-qec", `stty cols 120 rows 40; ${command}`, "/dev/null"], {
      env: { ...world.env, TERM: "xterm" },
      extendEnv: false,
      stdin: "ignore",
    });
    expect(stdout).toMatch(/round 1 · review \(security\) · [\d.]+s · \$0\.00\d+\r\n.\[2K/);
    expect(stdout).not.toContain(" | ");
  });
});

describe.skipIf(lacks("bwrap", "temporal"))("an external Temporal server", () => {
  test("is served by `worker`, with the worker's own credentials, and a restarted one goes on after everything is killed", async () => {
    const [port, dbFilename] = [await freePort(), `${world.folder("temporal")}.db`];
    const executable = { type: "existing-path", path: findProgram("temporal") };
    const startServer = () =>
      TestWorkflowEnvironment.createLocal({ server: { executable, namespace: "stories", port, dbFilename } });
    let temporal = await startServer();
    const env = {
      TEMPORAL_ADDRESS: temporal.address,
      TEMPORAL_NAMESPACE: "stories",
      STORY_DEVELOP_HOME: world.folder("state"),
    };
    const asClient = { env: { ...env, ANTHROPIC_API_KEY: undefined } };
    const [story, repo] = [world.story(), world.repo()];
    world.script((turn) => (turn.role === "coder" && turn.nth === 1 ? "touch early; sleep 600" : approving()(turn)));
    const submitted = await world.run(story, repo, [...ONE_REVIEWER, "--detach"], asClient);
    expect([submitted.exitCode, submitted.stderr]).toEqual([
      0,
      expect.stringContaining("No worker is serving this host"),
    ]);

    let worker = world.cli(["worker"], { env });
    try {
      const taskDir = join(env.STORY_DEVELOP_HOME, "runs", submitted.json.task_id);
      const runDir = await eventually(() => join(taskDir, readFileSync(join(taskDir, "current"), "utf8").trim()));
      await eventually(() => existsSync(join(runDir, "worktree/early")), "the edit");
      // claude writes its transcript a moment after it has started a command. A session without one cannot be resumed.
      await eventually(() => execFileSync("grep", ["-rl", "touch early", join(runDir, "agents")]), "the transcript");
      const supervisors = (await listSupervisors(runDir)).map(({ pid }) => pid);
      signalAll(withDescendants([worker.pid, ...supervisors, ...processesWith(dbFilename).map(Number)]), "SIGKILL");
      await temporal.teardown().catch(() => {});
      await eventually(() => processesWith(dbFilename).length === 0, "the server to give up its port");
      temporal = await startServer();
      worker = world.cli(["worker"], { env });
      await untilState(runDir, ({ phase }) => phase === "delivered");
      expect(world.model.turns).toMatchObject([{ role: "coder" }, { resumed: true }, { role: "security" }]);

      const { exitCode, json } = await world.run(story, repo, ONE_REVIEWER, asClient);
      expect(world.git(repo, "diff", "--name-only", `main..${json.branch}`)).toBe("early\ngreeting.txt");
      await temporal.client.workflow.getHandle(json.workflow_id).result();
      expect([exitCode, world.model.turns[0].key]).toEqual([0, KEYS.ANTHROPIC_API_KEY]);
      expect(await temporal.client.workflow.getHandle(json.workflow_id).describe()).toMatchObject({
        status: { name: "COMPLETED" },
        searchAttributes: { StoryStatus: ["delivered"] },
      });
      expect(() => statSync(join(env.STORY_DEVELOP_HOME, "service/service.json"))).toThrow();
    } finally {
      worker.kill();
      expect((await worker).exitCode).toBe(0);
      await temporal.teardown();
    }
  });

  test("that does not answer, or is not configured, is named", async () => {
    const address = `127.0.0.1:${await freePort()}`;
    const unanswered = await world.run(world.story(), world.repo(), [], { env: { TEMPORAL_ADDRESS: address } });
    expect([unanswered.exitCode, unanswered.stderr]).toEqual([
      20,
      expect.stringContaining(`Temporal does not answer at ${address}`),
    ]);
    expect(await world.cli(["worker"])).toMatchObject({
      exitCode: 20,
      stderr: expect.stringContaining("Set TEMPORAL_ADDRESS"),
    });
  });
});

describe("the temporal binary", () => {
  function program(folder, name, script) {
    writeFiles(folder, { [name]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(folder, name), 0o755);
    return folder;
  }

  test("comes from PATH, else the cache, else conda-forge, else the download", async () => {
    const archive = execFileSync("tar", [
      "-cz",
      "-C",
      program(world.folder("release"), "temporal", "echo downloaded"),
      "temporal",
    ]);
    const requests = [];
    const site = await serve((request, response) => requests.push(request.url) && response.end(archive));
    const find = async (PATH, cache) => {
      const path = await ensureTemporalBinary(
        { PATH, XDG_CACHE_HOME: cache, STORY_DEVELOP_TEMPORAL_DOWNLOAD: site.url },
        () => {},
      );
      return execFileSync(path, { encoding: "utf8" }).trim();
    };
    const fromConda = program(world.folder("package"), "temporal", "echo from conda");
    const conda = program(
      world.folder("conda"),
      "micromamba",
      `case "$*" in *"--channel conda-forge temporalio-cli="*) /bin/mkdir -p "$5/bin"; /bin/cp ${fromConda}/temporal "$5/bin";; esac`,
    );
    const brokenConda = program(world.folder("conda"), "conda", "exit 1");
    const [first, second] = [world.folder("cache"), world.folder("cache")];

    expect(await find(conda, first)).toBe("from conda");
    expect(await find("", first)).toBe("from conda");
    expect(await find(program(world.folder("bin"), "temporal", "echo on PATH"), first)).toBe("on PATH");
    expect(requests).toEqual([]);
    expect(await find(brokenConda, second)).toBe("downloaded");
    expect(requests).toEqual([expect.stringMatching(/^\/cli\/archive\/v[\d.]+\?platform=\w+&arch=a[mr][dm]64$/)]);

    const proxied = { STORY_DEVELOP_TEMPORAL_DOWNLOAD: "http://download.invalid", HTTP_PROXY: site.url };
    await ensureTemporalBinary({ PATH: "", XDG_CACHE_HOME: world.folder("cache"), ...proxied }, () => {});
    expect(requests.at(-1)).toMatch(/^http:\/\/download\.invalid\/cli\//);

    await site.close();
    await expect(find(brokenConda, world.folder("cache"))).rejects.toThrow(
      /could not be fetched \(conda-forge: .*; 127\.0\.0\.1.*Install the Temporal CLI/,
    );
  });
});

test.skipIf(lacks("docker-compose"))("the compose file is valid, and publishes its ports on loopback only", () => {
  const args = ["-f", join(ROOT, "docker-compose.temporal.yml"), "config", "--format", "json"];
  const { services } = JSON.parse(
    execFileSync(findProgram("docker-compose"), args, { env: world.env, encoding: "utf8" }),
  );
  const ports = Object.values(services).flatMap((service) => service.ports ?? []);
  expect(ports.map(({ host_ip, published }) => `${host_ip}:${published}`)).toEqual([
    "127.0.0.1:7233",
    "127.0.0.1:8233",
  ]);
  execFileSync("sh", ["-n", "-c", services.schema.command[0].replaceAll("$$", "$")]);
});
