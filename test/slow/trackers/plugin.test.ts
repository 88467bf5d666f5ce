// `run` under a runner, `run --task-id`, and `brief-review`.
import { randomUUID } from "node:crypto";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { inHand } from "../../support/daemon.js";
import { FAULTS, SUBSCRIPTION } from "../../support/faults.js";
import { startGitHub } from "../../support/github.js";
import { eventually } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import { startLithos } from "../../support/lithos.js";
import { hold, ONE_REVIEWER, prompted, temporal, untilState } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { approving, coderDone, handoff } from "../../support/script.js";
import { readJson, writeFiles } from "../../support/world.js";

const QUICK = ["--review-profile", "minimal", "--test-command", "test -e greeting.txt", "--max-rounds", "1"];
let world;
let github;
let lithos;
beforeAll(async () => {
  [github, lithos] = await Promise.all([startGitHub(), startLithos()]);
  world = await createWorld({ env: { ...github.env, ...SUBSCRIPTION }, watcher: "" });
});
afterAll(async () => {
  await Promise.all([world.close(), github.close(), lithos.close()]);
  expect([...github.violations, ...lithos.violations]).toEqual([]);
});

function runner(task = { id: randomUUID(), title: "Add a greeting" }) {
  const [repo, workDir] = [world.repo(), join(world.folder("work"), task.id)];
  const { pulls } = github.host(world, repo);
  const [taskJson, resultFile] = ["task.json", "result.json"].map((name) => join(workDir, name));
  function start(file = {}, more = []) {
    writeFiles(workDir, { "task.json": typeof file === "string" ? file : JSON.stringify({ task, ...file }) });
    rmSync(resultFile, { force: true });
    return world.cli([
      "run",
      "--task-json",
      taskJson,
      "--work-dir",
      workDir,
      "--result-file",
      resultFile,
      "--repo",
      repo,
      ...QUICK,
      ...more,
    ]);
  }
  const ending = async (running) => {
    const { exitCode, stderr } = await running;
    return { exitCode, stderr, result: existsSync(resultFile) ? readJson(resultFile) : undefined };
  };
  return { task, workDir, pulls, start, ending, call: (...args) => ending(start(...args)) };
}

describe.skipIf(lacks("bwrap", "temporal"))("a runner's call", () => {
  test("closes its workflow at every stop, resumes only when told to, and replays a success", async () => {
    world.useRealAgents();
    const { task, workDir, pulls, call } = runner();
    world.script(() => `touch other\n${coderDone()}`);
    const first = await call();
    expect(first).toMatchObject({
      exitCode: 1,
      result: { task_id: task.id, status: "failed", escalation: { reason: "max_rounds" } },
    });
    expect(await temporal(world, "workflow", "describe", "--workflow-id", `story-${task.id}`)).toMatch(
      /Status +COMPLETED/,
    );

    world.script(() => FAULTS.claude.limit(Date.now() + 9 * 3600_000));
    const { exitCode, result } = await call();
    expect([exitCode, result.run_id === first.result.run_id, result.resume.run_id]).toEqual([30, false, result.run_id]);

    world.script(approving());
    const done = await call({ resume: { run_dir: join(workDir, result.run_id), reason: "usage_limited" } });
    expect(done).toMatchObject({
      exitCode: 0,
      result: { status: "succeeded", run_id: result.run_id, pr_url: pulls[0].url },
    });
    expect((await world.json(["watch"])).json).toEqual([]);

    // As a runner does after a success.
    rmSync(workDir, { recursive: true });
    expect(await call()).toMatchObject({ exitCode: 0, result: done.result });
    expect([pulls.length, prompted(world)]).toEqual([1, ["coder 1"]]);
  });

  test("that is ended by SIGTERM or SIGKILL loses no paid turn to the next", async () => {
    world.useFullStack();
    const { task, start, ending, call } = runner();
    const first = hold(world, () => `touch other\n${coderDone()}`);
    const running = start();
    await first.reached();
    running.kill("SIGTERM");
    expect(await ending(running)).toMatchObject({ exitCode: 30, result: { task_id: task.id, status: "interrupted" } });
    const { run_dir, run_id } = (await world.json(["attach", task.id, "--once"])).json;
    const killed = start();
    await eventually(() => existsSync(join(run_dir, "steps/order_02.json")), "the pause to be lifted");
    killed.kill("SIGKILL");
    first.release();
    await untilState(run_dir, ({ status }) => status === "max_rounds");
    expect([await call(), prompted(world)]).toMatchObject([{ exitCode: 1, result: { run_id } }, ["coder 1"]]);
    await world.cli(["deliver", run_id]);
    expect((await call()).result).toMatchObject({ run_id, pr_url: expect.any(String) });
  });

  test("with bad input exits 20, and writes a result only once it knows its task", async () => {
    const { task, call } = runner();
    for (const [file, message] of [
      ["{", "is not valid JSON"],
      [{ task: { id: task.id } }, "task.title in"],
      [{ task: { id: "../up", title: "x" } }, "cannot be a task id"],
    ])
      expect(await call(file)).toEqual({ exitCode: 20, stderr: expect.stringContaining(message), result: undefined });
    expect((await call({}, ["--description", "x"])).exitCode).toBe(20);
    expect(await call({ task: { ...task, metadata: { develop_effort: "huge" } } })).toMatchObject({
      exitCode: 20,
      result: {
        task_id: task.id,
        exit_code: 20,
        error: { category: "config", message: expect.stringContaining("develop_effort") },
      },
    });
  });

  test("with a Lithos takes its project's settings and reports there, and leaves claims and gates to the runner", async () => {
    lithos.addProjectDoc(
      { develop_coder: { model: "claude-opus-5" }, develop_brief_review: true },
      "projects/plug/plug-project-context.md",
    );
    const id = lithos.addStory({ metadata: { project: "plug", prd: "prd.md" } });
    const { call } = runner(lithos.tasks.get(id));
    const withLithos = () => call({}, ["--lithos-url", lithos.url]);
    world.script((turn) =>
      turn.role === "coder" ? approving()(turn) : handoff("- **F1. No greeting.** There is none."),
    );
    lithos.down = true;
    expect(await withLithos()).toMatchObject({ exitCode: 1, result: { error: { retriable: true } } });
    lithos.down = false;
    expect((await withLithos()).result.escalation).toMatchObject({
      reason: "brief_review",
      brief: { addendum: expect.stringContaining("F1") },
    });
    expect((await withLithos()).exitCode).toBe(0);
    expect(world.model.turns).toMatchObject([
      {},
      { model: "claude-opus-5", prompt: expect.stringContaining("There is none.") },
    ]);
    expect([lithos.tasks.get(id).metadata.develop_status, lithos.findingsOf(id).at(-1), lithos.gatesOf(id)]).toEqual([
      "approved",
      expect.stringMatching(/^\[DevelopResult\] approved/),
      [],
    ]);
    expect(lithos.events.filter(({ type, task_id }) => task_id === id && type === "task.claimed")).toEqual([]);
  });
});

describe.skipIf(lacks("bwrap", "temporal"))("a task by hand", () => {
  const env = () => ({ env: { LITHOS_URL: lithos.url } });

  test("is claimed and gated as the daemon's is, and one that is somebody else's is refused", async () => {
    const repo = world.repo();
    github.host(world, repo);
    const run = (id, ...more) =>
      world.json(["run", "--task-id", id, "--repo", repo, ...QUICK, "--no-watch", ...more], env());
    const [id, taken, local] = [lithos.addStory(), lithos.addStory(), lithos.addStory()];
    lithos.call("task_claim", { task_id: taken, aspect: "story-develop", agent: "rival" });
    world.script(approving());
    for (const [refused, message] of [
      [taken, "claimed by rival"],
      ["nothing", "has no task nothing"],
    ])
      expect(await run(refused)).toMatchObject({ exitCode: 20, stderr: expect.stringContaining(message) });
    expect((await world.json(["run", "--task-id", id, "--repo", repo])).stderr).toContain("No Lithos is configured");

    expect([(await run(id)).exitCode, lithos.gateOf(id, "Awaiting merge").metadata.pr_number]).toEqual([0, 1]);
    expect((await run(lithos.gatesOf(id)[0].id)).stderr).toContain(`is a gate, and not a story. Its story is ${id}`);
    expect([(await run(id)).exitCode, prompted(world)]).toEqual([0, ["coder 1"]]);
    expect((await run(local, "--no-pr", "--complete-on-approval")).exitCode).toBe(0);
    expect([lithos.tasks.get(local).status, lithos.gatesOf(local), inHand(world)]).toEqual([
      "completed",
      [],
      [`${id}.json`],
    ]);
  });

  test("that stops and is developed again during an outage has both runs told afterwards", async () => {
    const id = lithos.addStory();
    world.script(() => {
      lithos.down = true;
      return `touch other\n${coderDone()}`;
    });
    const first = await world.json(["run", "--task-id", id, "--repo", world.repo(), ...QUICK], env());
    expect([first.exitCode, first.stderr]).toEqual([1, expect.stringContaining("Its tracker has not been told yet")]);
    expect((await world.json(["redevelop", id])).stderr).toContain("Lithos does not answer");
    world.script(() => `touch other\n${coderDone()}`);
    lithos.down = false;
    const second = await world.json(["redevelop", id]);
    expect(lithos.findingsOf(id).flatMap((text) => /^\[DevelopResult\].*\nRun (\w+)/.exec(text)?.[1] ?? [])).toEqual([
      first.json.run_id,
      second.json.run_id,
    ]);
  });

  test("has its project's settings from Lithos, as has a review in that project's checkout", async () => {
    const repo = world.repo({ ".story-develop.yml": "develop_max_rounds: 2\ndevelop_test_command: 'true'\n" });
    const metadata = { develop_review_profile: "minimal", develop_test_command: "test ! -e a.txt" };
    lithos.addProjectDoc(metadata, "projects/own/own-project-context.md");
    const config = world.folder("config");
    const models = '[story_develop.default_models]\nclaude = "opus"';
    writeFileSync(config, `[orchestrator]\nlithos_url = "${lithos.url}"\n[projects.own]\nrepo = "${repo}"\n${models}`);
    const id = lithos.addStory({ tags: ["project:own"], metadata: { project: null } });
    expect((await world.json(["config", id, "-c", config])).json.settings).toMatchObject({
      develop_test_command: { source: "projects/own/own-project-context.md in Lithos" },
      develop_max_rounds: { value: 2 },
    });
    world.git(repo, "checkout", "-b", "feature");
    world.commit(repo, { "a.txt": "a\n" });
    const { stdout } = await world.cli(["review", "feature", "--ac", "It is there", "--repo", repo, "-c", config]);
    expect(stdout).toMatch(/\(minimal\)[\s\S]*check test: failed/);
  });

  test("has its brief reviewed on demand, which writes nothing anywhere", async () => {
    const repo = world.repo();
    const first = world.git(repo, "rev-parse", "HEAD");
    const base = world.commit(repo, { "a.txt": "a\n" });
    const id = lithos.addStory();
    const before = lithos.events.length;
    const review = (...more) => world.cli(["brief-review", ...more, "--repo", repo], env());
    const draft = "- **S1. No flag.** Leave it out. Basis: there is one.\n- **F1. A file.** See a.txt:1.";
    world.script(() => `touch /workspace/x; cat a.txt; ${handoff(draft)}`);
    expect(await review(id, "--delta-from", first)).toMatchObject({ exitCode: 0, stdout: draft });
    expect(world.model.turns).toMatchObject([
      {
        prompt: expect.stringContaining(`git diff ${first} ${base}`),
        output: expect.stringMatching(/Read-only file system\na/),
      },
    ]);

    world.script(() => handoff("- **D1. A choice.** With no grounds."));
    const { exitCode, stdout } = await review(world.story(), "--json");
    expect([exitCode, JSON.parse(stdout), world.model.turns[1].prompt]).toMatchObject([
      1,
      { status: "degraded", base_sha: base, items: [{ id: "D1", kind: "decision" }] },
      expect.stringContaining('D1 does not end with "Basis:"'),
    ]);
    expect((await review(id, "--delta-from", "0000000")).exitCode).toBe(2);
    expect([lithos.events.length, world.git(repo, "branch")]).toEqual([before, "* main"]);
  });

  test("in a file is held for its brief as well, until resume approves a text", async () => {
    const story = world.story("---\nprd: prd.md\ndevelop_brief_review: true\n---\n# Add a greeting\n");
    world.script((turn) =>
      turn.role === "brief-review" ? handoff("No change. All is as it says.") : approving()(turn),
    );
    const { json, stderr } = await world.run(story, world.repo(), ONE_REVIEWER);
    expect([json.develop_status, stderr]).toEqual([
      "held_for_brief_review",
      expect.stringContaining("All is as it says."),
    ]);
    const file = world.folder("addendum");
    writeFileSync(file, "\uFEFFUse capitals.\r\n");
    expect((await world.json(["resume", story, "--addendum-file", file])).exitCode).toBe(0);
    expect(world.model.turns.slice(1).map(({ prompt }) => /addendum\n\nUse capitals.\n`/.test(prompt))).toEqual([
      true,
      true,
    ]);
  });
});
