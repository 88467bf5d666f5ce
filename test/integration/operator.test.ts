// The operator's commands and signals.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { buildCommand } from "../../src/client/commands.js";
import { StoryClient } from "../../src/client/index.js";
import { WorkflowSender } from "../../src/client/task-sender.js";
import { startGitHub } from "../support/github.js";
import { eventually, serve } from "../support/http.js";
import { createWorld } from "../support/in-process/world.js";
import {
  historyOf,
  hold,
  latch,
  listSupervisors,
  namesIn,
  ONE_REVIEWER,
  prompted,
  signal,
  stepsIn,
  temporal,
  untilState,
} from "../support/operator.js";
import { lacks, ROOT } from "../support/programs.js";
import { approving, coderDone, findings, lgtm } from "../support/script.js";
import { KEYS, readJson } from "../support/world.js";

const ONE_ROUND = [...ONE_REVIEWER, "--max-rounds", "1"];
const objecting = ({ role, round }) =>
  role === "coder" ? `touch file-${round}\n${coderDone()}` : findings(round > 1 ? { finding_id: "f-001" } : {});

describe.skipIf(lacks("bwrap", "temporal"))("the operator", () => {
  let world;
  let github;
  beforeAll(async () => {
    github = await startGitHub();
    world = await createWorld({ env: github.env });
  });
  afterAll(async () => {
    await Promise.all([world.close(), github.close()]);
    expect(github.violations).toEqual([]);
  });

  function hosted(args) {
    const [story, repo] = [world.story(), world.repo()];
    const { pulls, path } = github.host(world, repo);
    return { story, repo, pulls, remote: path, run: (...more) => world.run(story, repo, [...args, ...more]) };
  }

  test("answers a dispute, and the same branch and sessions go on to the PR", async () => {
    const dispute = [{ finding_id: "security/f-001", status: "disputed", coder_response: "It is as asked." }];
    world.script((turn) => {
      if (turn.role === "coder")
        return `touch file-${turn.round}\n${coderDone("Done.", turn.round > 1 ? dispute : [])}`;
      return turn.round > 3 ? lgtm() : objecting(turn);
    });
    const { run, pulls } = hosted(ONE_REVIEWER);
    const { json, stderr } = await run();
    expect(stderr).toMatch(/security\/f-001: It is wrong.\n {2}Coder: It is as asked/);
    for (const choice of [
      `resume ${json.run_id} --answer`,
      ...["deliver", "redevelop", "abandon"].map((verb) => `${verb} ${json.run_id}`),
    ])
      expect(stderr).toContain(`  story-develop ${choice}`);
    expect((await fetch(/^Web UI: (.*)/m.exec(stderr)[1])).status).toBe(200);

    const preview = await world.json(["resume", json.task_id, "--rounds", "4", "--dry-run"]);
    expect(preview.json).toMatchObject({ rounds: 3, max_rounds: 7, open_pr: true });
    const resumed = await world.json([
      "resume",
      json.run_id.slice(0, 5),
      "--answer",
      "The coder is right: {{it}} stays.",
    ]);
    expect(resumed).toMatchObject({ exitCode: 0, json: { rounds: 4, branch: json.branch } });
    const told = {
      resumed: true,
      prompt: expect.stringMatching(/From the operator[\s\S]*The coder is right: {{it}} stays/),
    };
    expect([pulls.length, ...world.model.turns.slice(-2)]).toMatchObject([1, told, told]);
  });

  test("raises a ceiling only by saying so, and can take a local branch and open its PR later", async () => {
    world.script(approving());
    const { run, pulls } = hosted([...ONE_REVIEWER, "--max-cost-usd", "0.001"]);
    const { json, stderr } = await run();
    expect(stderr).toContain(`story-develop resume ${json.run_id} --max-cost-usd 1 `);
    expect(await world.json(["resume", json.run_id])).toMatchObject({
      exitCode: 2,
      json: { develop_status: "cost_exceeded" },
    });
    const exitCodeOf = async (verb, ...flags) => (await world.json([verb, json.run_id, ...flags])).exitCode;
    expect([
      await exitCodeOf("resume", "--sandbox", "docker"),
      await exitCodeOf("resume", "--addendum-file", "missing.md"),
      await exitCodeOf("deliver", "--sandbox", "docker"),
      await exitCodeOf("abandon", "--sandbox", "docker"),
    ]).toEqual([2, 2, 1, 20]);
    await signal(world, json.workflow_id, "resume");

    const local = await world.json(["resume", json.run_id, "--max-cost", "5", "--no-pr"]);
    expect([local.exitCode, local.json.develop_status, pulls.length]).toEqual([0, "approved", 0]);
    expect(stepsIn(json.run_dir).filter(({ kind }) => kind === "decision")).toHaveLength(1);
    for (const _ of ["opens it", "changes nothing"]) {
      expect(await world.json(["deliver", json.run_id])).toMatchObject({
        exitCode: 0,
        json: { status: "succeeded", pr_number: 1, pushed_sha: local.json.commits[0], adopted: false },
      });
    }
    expect(pulls).toHaveLength(1);
  });

  test("previews a delivery, which adopts a PR opened by hand and makes it tell that it is not approved", async () => {
    world.script(objecting);
    const { run, pulls, repo, remote } = hosted(ONE_ROUND);
    const { run_id, branch } = (await run()).json;
    const preview = async () => (await world.json(["deliver", run_id, "--dry-run"])).json;
    expect(await preview()).toMatchObject({ push: "new branch", pr: "open", open_findings: ["security/f-001"] });
    expect([world.git(remote, "branch", "--list", branch), pulls]).toEqual(["", []]);

    world.git(repo, "push", remote, branch);
    await fetch(`${github.url}/repos/acme/${basename(remote, ".git")}/pulls`, {
      method: "POST",
      headers: { authorization: `token ${github.token}` },
      body: JSON.stringify({ head: branch, base: "main", title: "By hand", body: "My own words." }),
    });
    expect(await preview()).toMatchObject({ push: "already pushed", pr: "adopt" });
    expect(await world.json(["deliver", run_id])).toMatchObject({
      exitCode: 0,
      json: { adopted: true, status: "succeeded", error: null, develop_status: "max_rounds" },
    });
    expect(pulls).toMatchObject([
      { body: expect.stringMatching(/^My own words[\s\S]*Not approved[\s\S]*\*\*Blocking:/) },
    ]);
  });

  test("does no harm with signals that are early, repeated or malformed, and can answer from a script", async () => {
    const { release, reached } = hold(world, objecting);
    const { run, pulls } = hosted(ONE_ROUND);
    const { workflow_id: id, run_dir, run_id } = (await run("--detach")).json;
    await reached();
    for (const name of ["deliver", "abandon", "redevelop", "resume", "steer", "nonsense"])
      await signal(world, id, name);
    expect(await world.json(["deliver", run_id])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("still working"),
    });
    release();
    expect((await world.json(["attach", run_id, "--wait"])).exitCode).toBe(1);

    await signal(world, id, "resume", "--input", '{"rounds": "many"}');
    await signal(world, id, "steer", "--input", `${"[".repeat(9000)}${"]".repeat(9000)}`);
    await signal(world, id, "abandon", "--input", "{{{", "--input-meta", "encoding=no/such");
    const details = () => temporal(world, "workflow", "metadata", "--workflow-id", id);
    expect(await eventually(async () => (await details()).includes("`abandon`, was ignored") && details())).toMatch(
      /\*\*max_rounds\*\* · round 1/,
    );
    expect([readJson(run_dir, "state.json").phase, pulls]).toEqual(["waiting", []]);

    const second = hold(world, approving());
    const env = { TEMPORAL_ADDRESS: `127.0.0.1:${world.service().port}` };
    const script = execa(process.execPath, [join(ROOT, "examples/signal.mjs"), id, "resume", '"Go on."'], {
      env,
      extendEnv: false,
    });
    await second.reached();
    await signal(world, id, "resume", "--input", '"Go on."');
    second.release();
    expect(JSON.parse((await script).stdout)).toEqual({ runId: run_id, phase: "delivered", status: "approved" });
    expect([pulls.length, prompted(world), world.model.turns[0].prompt.split("Go on.").length]).toEqual([
      1,
      ["coder 2", "security 2"],
      2,
    ]);

    const query = `StoryProject = "${basename(readJson(run_dir, "state.json").repo)}" AND StoryStatus = "delivered" AND StoryRound = 2 AND StoryCostUsd > 0.01`;
    await eventually(
      async () => (await temporal(world, "workflow", "list", "--query", query)).includes(id),
      "the search",
    );
    const { events } = await historyOf(world, id);
    const labelled = events.filter(({ eventType }) =>
      /WORKFLOW_EXECUTION_STARTED|ACTIVITY_TASK_SCHEDULED/.test(eventType),
    );
    expect(labelled.map(({ userMetadata }) => JSON.parse(atob(userMetadata.summary.data)))).toEqual(
      expect.arrayContaining(["`Add a greeting`", "round 2: review by security", "the operator sent resume"]),
    );
  });

  test("gets an answer to a command that is sent as an Update, and a refused one leaves no trace", async () => {
    world.script(objecting);
    const { run, pulls } = hosted(ONE_ROUND);
    const { workflow_id: id, run_dir } = (await run()).json;
    const update = (name, argument) =>
      temporal(
        world,
        "workflow",
        "update",
        "execute",
        "-w",
        id,
        "--name",
        name,
        "-i",
        JSON.stringify(argument),
        "-o",
        "json",
      );
    const countEvents = async () =>
      (await historyOf(world, id)).events.filter(({ eventType }) => /UPDATE/.test(eventType)).length;

    await expect(update("steer", "x".repeat(20_001))).rejects.toThrow(/text must be at most 20000 characters/);
    await expect(update("abandon", { when: 2 })).rejects.toThrow(/The run has moved on/);
    expect(await countEvents()).toBe(4);
    await expect(update("steer", { text: [[["deep"]]] })).rejects.toThrow(/too large/);
    expect([await countEvents(), readJson(run_dir, "state.json").phase]).toEqual([4, "waiting"]);

    expect(JSON.parse(await update("deliver", { when: 1 })).result.run.phase).toBe("delivering");
    await untilState(run_dir, ({ phase }) => phase === "delivered");
    expect(pulls).toHaveLength(1);
  });

  test("of two answers to one stop, the later is refused unless it says the same", async () => {
    world.script(objecting);
    const { run_id } = (await hosted(ONE_ROUND).run()).json;
    const sender = new WorkflowSender(world.env, () => {});
    const stopped = await new StoryClient({ env: world.env }).inspect(run_id);
    const answer = (name) => sender.command(stopped, buildCommand(stopped, name));
    await answer("abandon");
    await expect(answer("resume")).rejects.toThrow(/Another answer, abandon, reached the run first/);
    expect((await (await answer("abandon")).closed()).phase).toBe("abandoned");
    await sender.backend.close();
  });

  test("watches a turn live and steers it, and guidance that comes late gets the coder a round", async () => {
    const { released, release } = latch();
    world.script((turn) =>
      turn.role === "coder"
        ? {
            command: `: working with ${KEYS.ANTHROPIC_API_KEY}; touch file-${turn.round}\n${coderDone()}`,
            next: () => released,
          }
        : lgtm(),
    );
    const { run_id } = (await hosted(ONE_REVIEWER).run("--detach")).json;
    const [live, stream] = [world.cli(["attach", run_id]), world.cli(["attach", run_id, "--stream"])];
    const seen = [live, stream].map(
      (command) =>
        new Promise((resolve) => command.stdout.on("data", (text) => /working with/.test(text) && resolve())),
    );
    await Promise.all(seen);
    expect((await world.json(["attach", run_id, "--once"])).json).toMatchObject({
      stage: "coder",
      activity: [{ role: "coder", text: expect.stringMatching(/^\$ : working with \[redacted\]/) }],
    });
    expect((await world.cli(["dump", run_id])).stdout).toMatch(/The repo needs a greeting[\s\S]*still working/);
    expect((await world.json(["steer", run_id, "Use tabs."])).exitCode).toBe(0);
    release();

    expect((await live).stdout).toMatch(/round 1: coder> \$ : working[\s\S]*guidance: Use tabs[\s\S]*Pull request: /);
    const events = (await stream).stdout.split("\n").map((line) => JSON.parse(line));
    expect(events.filter(({ event }) => event !== "state")).toMatchObject([
      ...[1, 2].flatMap((round) =>
        ["coder", "security"].map((role) => ({ event: "handoff", round, role, status: "LGTM" })),
      ),
      { event: "outcome", status: "succeeded" },
    ]);
    expect(world.model.turns.map(({ prompt }) => prompt.includes("Use tabs."))).toEqual([false, true, true, false]);
    expect((await world.json(["dump", run_id])).json.conversation).toMatch(/### operator: steer[\s\S]*## Round 2/);
  });

  test("pauses with Ctrl-C, which keeps the turn in progress, and the same command goes on", async () => {
    const { release, reached } = hold(world, approving());
    const { story, repo, run } = hosted(ONE_REVIEWER);
    const command = world.cli(["run", story, "--repo", repo, ...ONE_REVIEWER, "--json"]);
    await reached();
    command.kill("SIGINT");
    const { exitCode, stdout } = await command;
    const { run_dir, status } = JSON.parse(stdout);
    expect([exitCode, status]).toEqual([30, "interrupted"]);
    await untilState(run_dir, ({ stage }) => stage.includes("pausing"));
    release();
    expect(await untilState(run_dir, ({ status }) => status)).toMatchObject({
      status: "interrupted",
      resume_after: null,
    });
    expect(prompted(world)).toEqual(["coder 1"]);
    expect([(await run()).exitCode, prompted(world)]).toEqual([0, ["coder 1", "security 1"]]);
  });

  test("lifts a pause that has not yet taken hold, cancels a turn, and resumes with its edits", async () => {
    world.script((turn) =>
      turn.role === "coder" ? (turn.nth === 1 ? "touch early; sleep 600" : coderDone()) : lgtm(),
    );
    const { run, repo } = hosted(ONE_REVIEWER);
    const { run_id, run_dir, branch } = (await run("--detach")).json;
    await eventually(() => existsSync(join(run_dir, "worktree/early")), "the edit");
    await world.cli(["pause", run_id]);
    await untilState(run_dir, ({ stage }) => stage.includes("pausing"));
    await run("--detach");
    await untilState(run_dir, ({ stage }) => stage === "coder");

    expect(await world.json(["cancel", run_id])).toMatchObject({
      exitCode: 0,
      json: { error: { message: "Cancelled by the operator." } },
    });
    expect(await listSupervisors(run_dir)).toEqual([]);
    expect((await world.json(["resume", run_id])).exitCode).toBe(0);
    expect([world.git(repo, "diff", "--name-only", `main..${branch}`), world.model.turns[1].resumed]).toEqual([
      "early",
      true,
    ]);
  });

  test("can pause, lift and cancel while a story is being prepared, and start over once its directory is deleted", async () => {
    world.script(objecting);
    const { story, repo, run } = hosted([...ONE_ROUND, "--setup-command", "sleep 4"]);
    const runs = join(world.env.STORY_DEVELOP_HOME, "runs");
    const earlier = namesIn(runs);
    async function interrupt(setup) {
      const command = world.cli(["run", story, "--repo", repo, ...ONE_ROUND, "--setup-command", setup]);
      await new Promise((resolve) => command.stderr.on("data", (text) => /preparing/.test(text) && resolve()));
      command.kill("SIGINT");
      expect((await command).exitCode).toBe(30);
      return namesIn(runs).find((name) => !earlier.includes(name));
    }
    const task = await interrupt("sleep 600");
    expect(await world.json(["cancel", task])).toMatchObject({ exitCode: 0, json: { run_id: null } });
    await interrupt("sleep 4");
    expect((await run()).json.develop_status).toBe("max_rounds");

    rmSync(join(runs, task), { recursive: true });
    world.script(approving());
    expect((await run()).exitCode).toBe(0);
  });

  test("cancels a story whose fetch hangs, and its git is ended", async () => {
    const connections = new Set();
    const origin = await serve((_request, response) => {
      connections.add(response);
      response.on("close", () => connections.delete(response));
    });
    const repo = world.repo();
    world.git(repo, "remote", "add", "origin", `${origin.url}/hung.git`);
    const story = world.story();
    const run = world.run(story, repo);
    await eventually(() => connections.size > 0, "the fetch");
    expect((await world.json(["cancel", story])).exitCode).toBe(0);
    await eventually(() => connections.size === 0, "the fetch to end");
    expect((await run).exitCode).toBe(1);
    await origin.close();
  });

  test("lists and prunes with the service down, and a pruned story still costs nothing to run again", async () => {
    world.useFullStack();
    world.script(objecting);
    const [waiting, twice] = [hosted(ONE_ROUND), hosted([...ONE_ROUND, "--no-pr"])];
    const [kept, first] = (await Promise.all([waiting.run(), twice.run()])).map(({ json }) => json);
    world.script(approving());
    const second = (await world.json(["redevelop", first.run_id])).json;
    await world.cli(["stop"]);
    writeFileSync(join(kept.run_dir, "state.json"), '{"format_ver');

    const listed = (await world.cli(["list", "-f", "json"])).stdout;
    expect(JSON.parse(listed).slice(0, 3)).toMatchObject([
      { run_id: second.run_id, phase: "delivered", title: "Add a greeting" },
      { run_id: first.run_id, phase: "superseded" },
      { run_id: kept.run_id, phase: "waiting", develop_status: "max_rounds", round: 1 },
    ]);
    expect((await world.cli(["dump", first.run_id])).stdout).toContain("It is wrong.");
    expect(await world.json(["dump", "story"])).toMatchObject({
      exitCode: 20,
      json: { error: { message: expect.stringMatching(/fits \d+ runs/) } },
    });
    expect((await world.json(["resume", "nothing"])).exitCode).toBe(2);

    const runs = [kept, first, second];
    const prune = async (...flags) => {
      const { json } = await world.json(["prune", ...flags]);
      return runs.map((run) => [json.find(({ run_id }) => run_id === run.run_id).state, existsSync(run.run_dir)]);
    };
    expect(await prune("--dry-run")).toEqual([
      ["resumable", true],
      ["finished", true],
      ["finished", true],
    ]);
    expect(await prune()).toEqual([
      ["resumable", true],
      ["finished", false],
      ["finished", false],
    ]);
    expect((await world.json(["list"])).json.map(({ run_id }) => run_id)).toEqual([kept.run_id]);
    expect(world.service().server).toBeUndefined();

    world.script(approving());
    expect(await twice.run()).toMatchObject({ exitCode: 0, json: { run_id: second.run_id } });
    await waiting.run();
    expect([prompted(world), JSON.parse(readFileSync(join(kept.run_dir, "state.json"))).status]).toEqual([
      [],
      "max_rounds",
    ]);
    expect((await world.json(["redevelop", second.task_id])).exitCode).toBe(0);
  });
});
