// Each class of failure, provoked from the real CLIs.
import { chmodSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { FAULTS, never, SUBSCRIPTION } from "../../support/faults.js";
import { eventually } from "../../support/http.js";
import { createWorld } from "../../support/in-process/world.js";
import {
  historyOf,
  listSupervisors,
  ONE_REVIEWER,
  prompted,
  signal,
  stepsIn,
  triesOf,
  untilState,
} from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { approving, coderDone, findings, lgtm, write } from "../../support/script.js";
import { MODELS, writeFiles } from "../../support/world.js";

const NO_PANEL = ["--review-profile", "minimal", "--test-command", "true"];
const HOUR = 3600_000;
const GREETING = write({ "greeting.txt": "hello\n" });

let world;
beforeAll(async () => {
  world = await createWorld({ realAgents: true });
});
afterAll(() => world.close());

/** One story, and the function that runs the same command on it again. */
function command(args, options = {}) {
  const [story, repo] = [world.story(), world.repo()];
  return Object.assign((...more) => world.run(story, repo, [...args, ...more], options), { repo });
}

describe.skipIf(lacks("bwrap", "temporal"))("a failed turn", () => {
  test.each([
    ["claude", "auth overloaded noCredit spendingCap unheardOf"],
    ["codex", "auth overloaded noCredit unheardOf"],
  ])("of %s is retried or stops the run by its class, and the work before it is kept", async (tool, faults) => {
    const EXPECTED = {
      auth: ["infra_failed", /Fix the key/, ["auth_failed", "auth_failed"]],
      overloaded: ["infra_failed", /provider's status/, Array(3).fill("transient_infra")],
      noCredit: ["infra_failed", /Add credit/, ["no_credit"]],
      spendingCap: ["infra_failed", /spending cap/, ["spending_cap"]],
      unheardOf: ["failed", /Something unheard of/, ["agent_error"]],
    };
    const run = command([...NO_PANEL, "--only-tool", tool]);
    const tries = [];
    let last;
    for (const fault of faults.split(" ")) {
      const reply = FAULTS[tool][fault];
      world.script((turn) => (!last && turn.nth === 1 ? { command: GREETING, next: reply } : reply));
      last = await run();
      const [status, action, classes] = EXPECTED[fault];
      tries.push(...classes);
      expect([last.exitCode, last.json.develop_status, triesOf(last.json.run_dir, "coder")]).toEqual([
        1,
        status,
        tries,
      ]);
      expect(last.json.error.message).toMatch(action);
    }
    const { session } = world.model.turns[0];
    world.script(() => coderDone());
    expect((await world.json(["resume", last.json.run_id])).exitCode).toBe(0);
    expect(world.model.turns).toMatchObject([{ session, resumed: true }]);
    expect(world.git(run.repo, "show", `${last.json.branch}:greeting.txt`)).toBe("hello");
  });

  test("on a model that does not exist stops at once, and goes on with a corrected one", async () => {
    world.script((turn) => (turn.model.startsWith("no-such") ? FAULTS[turn.tool].unknownModel : approving()(turn)));
    const run = command(["--model", "claude=no-such-model", "--model", "codex=no-such-model"]);
    const first = await run();
    expect([first.json.develop_status, triesOf(first.json.run_dir, "coder")]).toEqual([
      "infra_failed",
      ["unknown_model"],
    ]);

    const second = await run("--model", `claude=${MODELS.claude}`);
    expect(second.json).toMatchObject({ develop_status: "infra_failed", run_id: first.json.run_id });
    expect(second.stderr).toContain(`story-develop resume ${first.json.run_id} --model codex=MODEL`);
    world.script(approving());
    expect((await world.json(["resume", first.json.run_id, "--model", `codex=${MODELS.codex}`])).exitCode).toBe(0);
    expect(world.model.turns).toMatchObject([{ role: "correctness", model: MODELS.codex }]);
  });

  test.each([
    ["claude", "codex"],
    ["codex", "claude"],
  ])(
    "starts afresh from the handoffs: a coder on %s whose context is full, a reviewer on %s with no transcript",
    async (coder, tool) => {
      const reviewer = tool === "codex" ? "correctness" : "security";
      const run = command(["--coder", coder, "--reviewer", reviewer, "--max-rounds", "1"]);
      world.script((turn) => (turn.role === "coder" ? `${GREETING}\n${coderDone("My first account.")}` : findings({})));
      const { run_dir, run_id } = (await run()).json;
      rmSync(join(run_dir, "agents", `review-${reviewer}`), { recursive: true });
      world.script(({ role, resumed }) => {
        if (role !== "coder") return `cat /story/context/last-review.md\n${lgtm()}`;
        return resumed ? FAULTS[coder].contextFull : `cat /story/context/coder-handoff.md; touch more\n${coderDone()}`;
      });
      expect((await world.json(["resume", run_id])).exitCode).toBe(0);
      expect([triesOf(run_dir, "coder"), triesOf(run_dir, reviewer)]).toEqual([
        ["done", "context_full", "done"],
        ["done", "session_lost", "done"],
      ]);
      const whole = expect.stringMatching(/The repo needs a greeting[\s\S]*It is wrong/);
      expect(world.model.turns.slice(-2)).toMatchObject([
        { resumed: false, prompt: whole, output: expect.stringContaining("My first account.") },
        { resumed: false, prompt: whole, output: expect.stringContaining("It is wrong.") },
      ]);
    },
  );

  test("that was killed is retried in its session, and one that had written a valid handoff proceeds on it", async () => {
    const die = (tool) => `for p in /proc/[0-9]*; do grep -qax ${tool} $p/comm && kill -9 \${p#/proc/}; done; sleep 60`;
    world.script(({ role, tool, nth }) => {
      if (role === "correctness") return `${lgtm()}\n${die(tool)}`;
      if (role === "security") return { command: lgtm(), next: FAULTS.claude.noCredit };
      return nth === 1 ? `${GREETING}\necho '## Summ' > "$STORY_HANDOFF"; sleep 1\n${die(tool)}` : coderDone();
    });
    const { exitCode, json } = await command([])();
    expect(["coder", "correctness", "security"].map((role) => triesOf(json.run_dir, role))).toEqual([
      ["oom_or_spawn", "done"],
      ["done"],
      ["done"],
    ]);
    expect([exitCode, world.model.turns[1].session]).toEqual([0, world.model.turns[0].session]);
  });

  test("that overruns its deadline is ended by its supervisor alone, with no worker up", async () => {
    world.useFullStack();
    world.script(() => "sleep 600");
    const run = command([...NO_PANEL, "--coder-timeout", "4"]);
    const { run_dir } = (await run("--detach")).json;
    await eventually(async () => (await listSupervisors(run_dir)).length > 0, "the turn");
    await world.cli(["stop"]);
    await eventually(async () => (await listSupervisors(run_dir)).length === 0, "the deadline");
    expect([(await run()).json.develop_status, triesOf(run_dir, "coder")]).toEqual(["failed", ["timeout"]]);
  });

  test("is one whose CLI goes silent, and not one whose command does, or whose CLI hangs after its result", async () => {
    const real = realpathSync(join(world.bin, "claude"));
    const wrapper = world.folder("wrapper");
    writeFiles(wrapper, { claude: `#!/bin/sh\n${real} "$@"\n[ "$1" = --version ] || sleep 600\n` });
    chmodSync(join(wrapper, "claude"), 0o755);
    world.script((turn) =>
      turn.role === "coder" ? approving({ coder: `sleep 11\n${GREETING}` })(turn) : turn.nth === 1 ? never() : lgtm(),
    );
    const env = { PATH: `${wrapper}:${dirname(real)}:${world.env.PATH}` };
    const { exitCode, json, stderr } = await command(["--silence-timeout", "7"], { env })();
    expect(["coder", "correctness", "security"].map((role) => triesOf(json.run_dir, role))).toEqual([
      ["done"],
      ["transient_infra", "done"],
      ["transient_infra", "done"],
    ]);
    expect([exitCode, stderr]).toEqual([0, expect.stringContaining("it went silent")]);
  });
});

describe.skipIf(lacks("bwrap", "temporal"))("a usage limit", () => {
  const timersOf = async (workflowId) =>
    (await historyOf(world, workflowId)).events.flatMap(({ eventType, userMetadata }) =>
      eventType === "EVENT_TYPE_TIMER_STARTED" ? atob(userMetadata.summary.data) : [],
    );

  test("is waited out on a timer that outlasts the service, and the handoff of the turn that it cut short is not used", async () => {
    world.useFullStack();
    let reset;
    world.script((turn) => {
      if (turn.nth > 1) return Object.assign(turn, { at: Date.now() }) && coderDone();
      function next() {
        reset = Date.now() + 12_000;
        return FAULTS.claude.limit(reset);
      }
      return { command: `${GREETING}\n${coderDone()}`, next };
    });
    const run = command(NO_PANEL, { env: SUBSCRIPTION });
    const { run_dir, workflow_id } = (await run("--detach")).json;
    await eventually(async () => (await timersOf(workflow_id)).length > 0, "the timer");
    await world.cli(["stop"]);
    expect([(await run()).exitCode, triesOf(run_dir, "coder")]).toEqual([0, ["usage_limited", "done"]]);
    expect(world.model.turns[1].resumed).toBe(true);
    expect(world.model.turns[1].at).toBeGreaterThanOrEqual(reset);
    expect((await timersOf(workflow_id))[0]).toMatch(/round 1: coder waits for a usage limit until 20/);
  });

  test("shows in the list while it is waited out, and a resume signal cuts the wait short", async () => {
    world.script((turn) => (turn.nth === 1 ? FAULTS.codex.limit(Date.now() + HOUR) : approving()(turn)));
    const { run_dir, run_id, workflow_id } = (await command([...NO_PANEL, "--coder", "codex"])("--detach")).json;
    // state.json is written just before the step that `list` reads.
    await untilState(run_dir, ({ stage }) => stage.includes("waits"));
    const waiting = new RegExp(`${run_id}.*coder waits for a usage limit until`);
    await eventually(async () => waiting.test((await world.cli(["list"])).stdout), "the wait to be listed");
    await signal(world, workflow_id, "resume");
    expect((await world.cli(["attach", run_id, "--wait"])).exitCode).toBe(0);
  });

  test("beyond the pause budget interrupts the run, which goes on by itself at resume_after", async () => {
    let reset;
    world.script((turn) => {
      if (turn.role === "coder" || turn.nth > 1) return approving()(turn);
      reset = Math.ceil(Date.now() / 1000) * 1000 + 12_000;
      return FAULTS.claude.limit(reset);
    });
    const { exitCode, json } = await command([...ONE_REVIEWER, "--max-pause-minutes", "0"], { env: SUBSCRIPTION })();
    expect([exitCode, json]).toMatchObject([
      30,
      {
        status: "interrupted",
        error: { category: "usage_limited" },
        resume: { resume_after: new Date(reset + 30).toISOString() },
      },
    ]);
    expect(await untilState(json.run_dir, ({ phase }) => phase === "delivered")).toMatchObject({ branch: json.branch });
    expect(prompted(world)).toEqual(["coder 1", "security 1", "security 1"]);
  });

  test("with no reset time is polled, and cancel ends its re-dispatch", async () => {
    world.script(() => FAULTS.codex.limit(undefined));
    const config = world.folder("config");
    writeFiles(config, { "host.toml": "[story_develop]\nmax_pause_minutes = 0.025\npause_poll_minutes = 0.01\n" });
    const args = ["--only-tool", "codex", "--model", `codex=${MODELS.codex}`, "-c", join(config, "host.toml")];
    const { exitCode, json } = await command([...NO_PANEL, ...args])();
    const lastTry = stepsIn(json.run_dir).findLast(({ kind }) => kind === "turn");
    expect([exitCode, Date.parse(json.resume.resume_after) - Date.parse(lastTry.at)]).toEqual([30, HOUR]);
    expect(lastTry.try).toBeGreaterThanOrEqual(3);
    expect((await world.json(["cancel", json.run_id])).exitCode).toBe(0);
    expect(await untilState(json.run_dir, () => true)).toMatchObject({ phase: "waiting", resume_after: null });
  });

  test("moves a reviewer to its fallback, which the PR names", async () => {
    world.script((turn) => (turn.tool === "codex" ? FAULTS.codex.limit(Date.now() + 72 * HOUR) : approving()(turn)));
    const { exitCode, json } = await command(["--reviewer", "correctness", "--reviewer-fallback", "claude"])();
    expect(world.model.turns.slice(1)).toMatchObject([
      { tool: "codex" },
      { tool: "claude", model: MODELS.claude, resumed: false },
    ]);
    expect([exitCode, (await world.cli(["deliver", json.run_id, "--dry-run"])).stdout]).toEqual([
      0,
      expect.stringContaining(`**correctness** (claude, \`${MODELS.claude}\`): LGTM`),
    ]);
  });
});
