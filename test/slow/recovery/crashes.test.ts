// What can befall a host. Each test has a world of its own, and they run side by side since they mostly wait.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { test as base, describe } from "vitest";
import { startGitHub } from "../../support/github.js";
import { eventually, serve } from "../../support/http.js";
import {
  hold,
  killWorker,
  latch,
  listSupervisors,
  ONE_REVIEWER,
  prompted,
  triesOf,
  untilState,
} from "../../support/operator.js";
import { processesWith, signalAll, withDescendants } from "../../support/processes.js";
import { lacks } from "../../support/programs.js";
import { approving, coderDone, findings, lgtm } from "../../support/script.js";
import { createWorld, readJson } from "../../support/world.js";

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  async world({}, use) {
    const github = await startGitHub();
    const world = await createWorld({ env: github.env });
    const [story, repo] = [world.story(), world.repo()];
    const { pulls } = github.host(world, repo);
    const again = (args = [], options = {}) => world.run(story, repo, [...ONE_REVIEWER, ...args], options);
    await use(Object.assign(world, { github, again, pulls, checkout: repo }));
    await Promise.all([world.close(), github.close()]);
  },
});

async function everythingOf(world, runDir) {
  const { watchdog } = world.service();
  return withDescendants([watchdog, ...(await listSupervisors(runDir))].map(({ pid }) => pid));
}

function loseDatabase(world) {
  const service = join(world.env.STORY_DEVELOP_HOME, "service");
  for (const name of readdirSync(service)) if (name.startsWith("temporal.db")) rmSync(join(service, name));
}

describe.skipIf(lacks("bwrap", "temporal")).concurrent("a run", () => {
  test("whose worker is killed mid-turn has that turn adopted by the next", async ({ world, expect }) => {
    const { release, reached } = hold(world, approving());
    const run = world.again();
    await reached();
    await killWorker(world);
    release();
    const { exitCode, json } = await run;
    expect([exitCode, prompted(world), triesOf(json.run_dir, "coder")]).toEqual([
      0,
      ["coder 1", "security 1"],
      ["done"],
    ]);
  });

  test("of which everything is killed goes on with the coder's session and uncommitted edits", async ({
    world,
    expect,
  }) => {
    world.script(({ role, round, nth }) => {
      if (role !== "coder") return round === 1 ? findings({}) : lgtm();
      return round === 2 && nth === 1 ? "touch unfinished; sleep 600" : `touch file-${round}\n${coderDone()}`;
    });
    const { run_dir, branch } = (await world.again(["--detach"])).json;
    await eventually(() => existsSync(join(run_dir, "worktree/unfinished")), "the edit");
    signalAll(await everythingOf(world, run_dir), "SIGKILL");

    expect((await world.again()).exitCode).toBe(0);
    expect(prompted(world)).toEqual(["coder 1", "security 1", "coder 2", "coder 2", "security 2"]);
    expect(world.model.turns[3]).toMatchObject({ resumed: true, session: world.model.turns[0].session });
    expect(world.git(world.checkout, "diff", "--name-only", `main..${branch}`)).toBe("file-1\nfile-2\nunfinished");
    expect([world.pulls.length, processesWith(run_dir)]).toEqual([1, []]);
  });

  test("whose host sleeps past the turn's deadline wakes to finish the turn", async ({ world, expect }) => {
    const { release, reached } = hold(world, approving());
    const { run_dir } = (await world.again(["--detach", "--coder-timeout", "25"])).json;
    await reached();
    const asleep = await everythingOf(world, run_dir);
    signalAll(asleep, "SIGSTOP");
    await sleep(26_000);
    signalAll(asleep, "SIGCONT");
    await sleep(1000);
    release();
    expect([(await world.again()).exitCode, prompted(world)]).toEqual([0, ["coder 1", "security 1"]]);
    expect(readJson(run_dir, "jobs/round_01_turn_coder_try_01/exit.json")).toMatchObject({
      end: "exited",
      slept: true,
    });
  });

  test("is resumed, cancelled and delivered with Temporal's database gone or damaged", async ({ world, expect }) => {
    const objecting = ({ role, round }) =>
      role === "coder" ? `touch file-${round}\n${coderDone()}` : findings(round > 1 ? { finding_id: "f-001" } : {});
    const { release, reached } = hold(world, objecting, ({ round, nth }) => round === 2 && nth === 1);
    const { run_id, run_dir } = (await world.again(["--max-rounds", "1"])).json;
    const without = async (...args) => {
      await world.cli(["stop"]);
      loseDatabase(world);
      return world.json([...args, run_id]);
    };
    expect((await without("resume", "--rounds", "1", "--detach")).exitCode).toBe(0);
    await reached();
    expect([(await without("cancel")).json.develop_status, await listSupervisors(run_dir)]).toEqual(["failed", []]);
    release();
    expect((await without("resume")).json).toMatchObject({ develop_status: "max_rounds", rounds: 2 });

    await world.cli(["stop"]);
    loseDatabase(world);
    writeFileSync(join(world.env.STORY_DEVELOP_HOME, "service/temporal.db"), "half a database ".repeat(1000));
    expect(await world.json(["deliver", run_id])).toMatchObject({
      exitCode: 0,
      stderr: expect.stringContaining("was damaged"),
    });
    expect([world.pulls.length, triesOf(run_dir, "coder")]).toEqual([1, ["done", "cut_off", "done"]]);
  });

  test("whose forge is unreachable stops deliverable, and loses nothing to half-written files", async ({
    world,
    expect,
  }) => {
    let down = false;
    const flaky = await serve(async (request, response, body) => {
      if (down) return response.destroy();
      const { method, headers, url } = request;
      const reply = await fetch(world.github.url + url, {
        method,
        headers: { authorization: headers.authorization },
        body: body.length > 0 ? body : undefined,
      });
      response.writeHead(reply.status, { "content-type": "application/json" }).end(await reply.text());
    });
    const origin = world.git(world.checkout, "remote", "get-url", "origin");
    world.script((turn) => {
      world.git(world.checkout, "remote", "set-url", "origin", origin.replace(world.github.url, flaky.url));
      down = true;
      return approving()(turn);
    });
    const { exitCode, json } = await world.again();
    await flaky.close();
    expect([exitCode, json.develop_status, json.error]).toMatchObject([
      1,
      "approved",
      { category: "delivery", message: expect.stringContaining("origin could not be reached") },
    ]);

    await world.cli(["stop"]);
    loseDatabase(world);
    const [run, task, home] = [json.run_dir, dirname(json.run_dir), world.env.STORY_DEVELOP_HOME];
    for (const file of [
      ...["state.json", "result.json", "steps/stop_01.json", "steps/round_01_turn_security_try_01.json"].map((name) =>
        join(run, name),
      ),
      ...["request.json", "result.json", "current"].map((name) => join(task, name)),
      ...["service/service.json", `credentials/${json.task_id}.json`].map((name) => join(home, name)),
    ])
      truncateSync(file, 5);
    world.git(world.checkout, "remote", "set-url", "origin", origin);
    world.script(approving());
    expect(await world.again()).toMatchObject({ exitCode: 0, json: { run_id: json.run_id, cost_usd: json.cost_usd } });
    expect([prompted(world), world.pulls.length]).toEqual([[], 1]);
  });

  test("whose forge is down at delivery waits for it, and opens one PR", async ({ world, expect }) => {
    const origin = world.git(world.checkout, "remote", "get-url", "origin");
    let attempts = 0;
    const down = await serve((_, response) => response.writeHead(503).end(String(attempts++)));
    world.script((turn) => {
      world.git(world.checkout, "remote", "set-url", "origin", origin.replace(world.github.url, down.url));
      return approving()(turn);
    });
    const config = join(world.home, ".config/story-develop/config.toml");
    writeFileSync(config, readFileSync(config, "utf8").replace("delivery_wait_hours = 0", ""));
    const run = world.again();
    await eventually(() => attempts > 12, "many tries");
    world.git(world.checkout, "remote", "set-url", "origin", origin);
    const { exitCode, stderr } = await run;
    await down.close();
    expect([exitCode, world.pulls.length], stderr).toEqual([0, 1]);
    expect(stderr).toMatch(/waiting: origin could not be reached.*tried again for up to 24 hours/);
  });

  test.skipIf(lacks("mount"))(
    "whose disk fills mid-turn says so, and goes on by itself when there is room",
    async ({ world, expect }) => {
      const disk = world.env.STORY_DEVELOP_HOME;
      mkdirSync(disk);
      execFileSync("mount", ["-t", "tmpfs", "-o", "size=96m,mode=700", "tmpfs", disk]);
      try {
        const { released, release } = latch();
        world.script((turn) => {
          if (turn.role !== "coder") return lgtm();
          return turn.nth === 1 ? { command: "echo kept > early", next: () => released } : coderDone();
        });
        const { json } = await world.again(["--detach"]);
        await eventually(() => world.model.turns[0]?.output, "the edit");
        expect(() => writeFileSync(join(disk, "filler"), Buffer.alloc(100 * 1024 ** 2))).toThrow(/ENOSPC/);
        release();
        await untilState(json.run_dir, ({ stage }) => stage.includes("waits for disk space"));

        rmSync(join(disk, "filler"));
        const { rounds } = await untilState(json.run_dir, ({ phase }) => phase === "delivered");
        expect([world.git(world.checkout, "show", `${json.branch}:early`), rounds]).toEqual(["kept", 1]);
        expect(world.pulls.length).toBe(1);
      } finally {
        await world.cli(["stop"]);
        execFileSync("umount", ["--lazy", disk]);
      }
    },
  );
});
