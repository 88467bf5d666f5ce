import { createHash } from "node:crypto";
import { join } from "node:path";
import Docker from "dockerode";
import { afterAll, beforeAll, describe, expect, inject, test } from "vitest";
import { Home } from "../../../src/host/home.js";
import { startDetached } from "../../../src/host/processes.js";
import { buildImage } from "../../../src/sandbox/docker/image.js";
import { writeRecord } from "../../../src/service/record.js";
import { dockerProxy } from "../../support/docker-proxy.js";
import { startGitea } from "../../support/gitea.js";
import { hold } from "../../support/operator.js";
import { findProgram, lacks, ROOT } from "../../support/programs.js";
import { approving, findings, handoff, write } from "../../support/script.js";
import { expectStoryToReachPr } from "../../support/story-to-pr.js";
import { createWorld, readJson, writeFiles } from "../../support/world.js";

describe.skipIf(lacks("dockerd", "gitea", "temporal"))("a story under Docker", () => {
  let world;
  let gitea;
  let docker;
  beforeAll(async () => {
    gitea = await startGitea();
    world = await createWorld({ env: { ...gitea.env, DOCKER_HOST: inject("dockerHost") } });
    docker = new Docker({ socketPath: inject("dockerHost").slice("unix://".length) });
  });
  afterAll(() => Promise.all([world?.close(), gitea?.close()]));

  test("reaches a Gitea PR with both real CLIs, and leaves no container", async () => {
    const { json } = await expectStoryToReachPr(world, gitea, ["--image", "story-test"], "docker");
    const names = (await docker.listContainers({ all: true })).flatMap(({ Names }) => Names);
    expect(names.filter((name) => name.includes(json.run_id))).toEqual([]);
  });

  test("runs an eval case's probes, its reviewer with the case's TypeScript tests, and its judge", async () => {
    const flags = ["--case", "ts-loan-renewal", "--image", "story-test"];
    expect((await world.json(["eval", "validate", ...flags])).json).toMatchObject({ cases: [{ problems: [] }] });
    world.script(({ role }) =>
      role === "judge" ? handoff("D1: F1") : `node --test test/*.test.ts && ${findings({})}`,
    );
    const { json } = await world.json(["eval", "review", "-k", "1", "--only-tool", "claude", ...flags]);
    expect([json.crashes, json.pooled[0].rates.catch.hits]).toEqual([[], 1]);
  });

  test("finds the engine through the Docker context, and lets each sandbox write what the setup and the formatter left", async () => {
    const id = createHash("sha256").update("desktop").digest("hex");
    writeFiles(join(world.home, ".docker"), {
      "config.json": JSON.stringify({ currentContext: "desktop" }),
      [`contexts/meta/${id}/meta.json`]: JSON.stringify({
        Name: "desktop",
        Endpoints: { docker: { Host: inject("dockerHost") } },
      }),
    });
    const pass = approving({ coder: write({ "a.txt": "one\n" }) });
    world.script((turn) =>
      turn.role === "coder" && turn.round === 2
        ? `rm deps/lib ~/cache && echo two >> a.txt\n${approving({ coder: "" })(turn)}`
        : pass(turn),
    );
    const repo = world.repo({
      ".story-develop.yml":
        "develop_image: story-test\ndevelop_check_commands:\n  format: sed -i s/one/ONE/ a.txt\n  test: grep two a.txt && rm deps/lib && grep cached ~/cache\ndevelop_setup_command: mkdir deps && touch deps/lib && echo cached > ~/cache\n",
    });
    const { json, stderr } = await world.run(world.story(), repo, [], { env: { DOCKER_HOST: undefined } });
    expect(json.develop_status, stderr).toBe("approved");
    expect(world.git(repo, "show", `${json.branch}:a.txt`)).toBe("ONE\ntwo");
  });

  test("goes on in another image, with a story that has been restated", async () => {
    const folder = world.folder("image");
    writeFiles(folder, { Dockerfile: "FROM story-test\nENV FLAVOUR=second\n" });
    await buildImage(inject("dockerHost"), "story-second", { log() {}, dockerfile: join(folder, "Dockerfile") });
    world.script(approving({ coder: "date +%N > a.txt" }));
    const flags = ["--review-profile", "minimal", "--max-rounds", "1", "--test-command", 'test -n "$FLAVOUR"'];
    const { json } = await world.run(world.story(), world.repo(), ["--image", "story-test", ...flags]);
    expect(json.develop_status).toBe("max_rounds");
    const resume = (...more) => world.json(["resume", "--story", json.task_id, ...more]);
    expect((await resume("--image", "acme/none")).json.error.message).toContain("is not on this host");
    expect((await resume("--profile", "thorough")).json.error.message).toContain("the minimal profile");
    const resumed = await resume("--image", "story-second", "--description", "Greet in French.", "--no-story-settings");
    expect(resumed.json.develop_status, resumed.stderr).toBe("approved");
    expect(world.model.turns[1].prompt).toMatch(/The story now reads:\s+Greet in French/);
  });

  test("uses a devcontainer's image, which is lent the agent CLIs, and its setup", async () => {
    const folder = world.folder("image");
    writeFiles(folder, { Dockerfile: "FROM story-test-bare\nENV FLAVOUR=dev\n" });
    await buildImage(inject("dockerHost"), "story-devcontainer", { log() {}, dockerfile: join(folder, "Dockerfile") });
    const config = { image: "story-devcontainer", postCreateCommand: 'echo "$FLAVOUR" > made' };
    const repo = world.repo({ ".devcontainer/devcontainer.json": JSON.stringify(config) });
    world.script(approving());
    const { json, stderr } = await world.run(world.story(), repo, ["--test-command", "grep dev made"]);
    expect(json.develop_status, stderr).toBe("approved");
    expect(stderr).toContain("sandbox   docker, image story-devcontainer");
  });

  test.each([
    [["--image", "acme/dev:1"], /acme\/dev:1 is not on this host. Run "docker pull acme\/dev:1"/],
    [["--image", "story-test-bare"], /claude and codex cannot run in the docker sandbox/],
  ])("refuses an image that is missing or unfit: %j", async (args, message) => {
    world.script(approving());
    const { exitCode, stderr } = await world.run(world.story(), world.repo(), args);
    expect([exitCode, world.model.turns.length]).toEqual([20, 0]);
    expect(stderr).toMatch(message);
  });

  test("uses bubblewrap while the default image is not built", async () => {
    world.script(approving());
    const { json, stderr } = await world.run(world.story(), world.repo());
    expect([json.develop_status, stderr], stderr).toEqual(["approved", expect.stringContaining("sandbox   bwrap")]);
  });

  test("builds the default image first, with progress, if Docker is to be used", async () => {
    // The Dockerfile's base images cannot be pulled in a test, so this engine answers a build with a tag.
    const engine = await dockerProxy(world.folder("engine"), inject("dockerHost"), async (response) => {
      await docker.getImage("story-test").tag({ repo: "ralph-sandbox", tag: "latest" });
      response.end(`${JSON.stringify({ stream: "Step 1/21 : FROM golang:1-bookworm AS go\n" })}\n`);
    });
    try {
      world.script(approving());
      const env = { DOCKER_HOST: engine.host };
      const { json, stderr } = await world.run(world.story(), world.repo(), ["--sandbox", "docker"], { env });
      expect(json.develop_status, stderr).toBe("approved");
      expect(stderr).toMatch(/sandbox +docker, image ralph-sandbox:latest/);
      expect([engine.builds, new Set(engine.attachBodies)]).toEqual([1, new Set([0])]);
    } finally {
      await Promise.all([engine.close(), docker.getImage("ralph-sandbox:latest").remove()]);
    }
  });

  test.skipIf(lacks("micromamba"))("the default image installs a declared version that the host cannot", async () => {
    await docker.getImage("story-test").tag({ repo: "ralph-sandbox", tag: "latest" });
    try {
      world.script(approving());
      const flags = ["--review-profile", "minimal", "--test-command", "node --version | grep ^v22"];
      const env = { SSL_CERT_FILE: process.env.SSL_CERT_FILE };
      const { json, stderr } = await world.run(world.story(), world.repo({ ".nvmrc": "22\n" }), flags, { env });
      expect(json.develop_status, stderr).toBe("approved");
      expect(stderr).toMatch(/installing node 22.* from conda-forge.*sandbox +docker/s);
    } finally {
      await docker.getImage("ralph-sandbox:latest").remove();
    }
  });

  test("the embedded Temporal runs in a container on a host that has no bubblewrap, and is restarted there", async () => {
    await world.cli(["stop"]);
    const state = world.env.STORY_DEVELOP_HOME;
    const sandbox = { kind: "docker", endpoint: inject("dockerHost"), rootless: false, image: "story-test-bare" };
    const isolation = {
      kind: "docker",
      sandbox: { ...sandbox, env: { USER: "story-develop", HOME: "/tmp" } },
      temporal: findProgram("temporal"),
    };
    // A command would choose bubblewrap here, so the watchdog is started as a command would start it.
    await new Home(state).create();
    const id = await startDetached(process.execPath, [join(ROOT, "dist/bundled/service/main.js"), state], {
      env: world.env,
      log: join(state, "service/watchdog.log"),
      input: JSON.stringify(isolation),
    });
    const installation = { build: readJson(ROOT, "dist/build.json"), node: process.execPath };
    const watchdog = { ...id, ...installation, entry: join(ROOT, "bin/story-develop.js") };
    await writeRecord(new Home(state), { port: 0, uiPort: 0, watchdog });

    const { release, reached } = hold(world, approving());
    const run = world.run(world.story(), world.repo(), ["--image", "story-test"]);
    await reached();
    const servers = () => docker.listContainers({ filters: { name: ["story-develop-temporal"] } });
    const [server] = await servers();
    expect(server.HostConfig.NetworkMode).toBe("none");
    await docker.getContainer(server.Id).kill();
    release();
    expect([(await run).exitCode, world.service().watchdog.pid]).toEqual([0, id.pid]);
    await world.cli(["stop"]);
    expect(await servers()).toEqual([]);
  });

  test("builds an image, and reports a build that fails", async () => {
    const [good, bad] = [world.folder("image"), world.folder("image")];
    writeFiles(good, { Dockerfile: "FROM story-test-bare\nENV BUILT=yes\n" });
    writeFiles(bad, { Dockerfile: "FROM story-test-bare\nCOPY missing /\n" });
    await buildImage(inject("dockerHost"), "built", { log() {}, dockerfile: join(good, "Dockerfile") });
    expect((await docker.getImage("built").inspect()).Config.Env).toContain("BUILT=yes");
    await expect(
      buildImage(inject("dockerHost"), "broken", { log() {}, dockerfile: join(bad, "Dockerfile") }),
    ).rejects.toThrow(/Building broken failed: .*missing/);
  });
});
