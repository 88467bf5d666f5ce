// Spend is counted at the broker, from what the vendor reports, and the ceilings hold there.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { eventually } from "../support/http.js";
import { createWorld } from "../support/in-process/world.js";
import { latch, listSupervisors, ONE_REVIEWER, triesOf, untilState } from "../support/operator.js";
import { lacks } from "../support/programs.js";
import { approving, coderDone } from "../support/script.js";
import { KEYS } from "../support/world.js";

/** About 20 cents a request on both models. */
const USAGE = { input: 30_000, cached: 4000, written: 2000, output: 2000 };
const ALONE = ["--review-profile", "minimal", "--test-command", "true", "--model", "claude=claude-opus-5"];

describe.skipIf(lacks("bwrap", "temporal"))("spend", () => {
  let world;
  let configFile;
  beforeEach(async () => {
    world = await createWorld({ realAgents: true, watcher: "enabled = false\npoll_interval_seconds = 1" });
    world.model.usage = USAGE;
    configFile = join(world.home, ".config/story-develop/config.toml");
  });
  afterEach(() => world.close());

  const spend = async (...args) => (await world.json(["spend", ...args])).json;

  test.each(["claude", "codex"])(
    "a %s coder that loops for ever stops at the ceiling with its work kept, and goes on under a higher one",
    async (tool) => {
      world.script(() => ({ command: "echo kept > early", next: "true" }));
      const flags = [...ALONE, "--only-tool", tool, "--max-cost-usd", "1"];
      const repo = world.repo({ ".story-develop.yml": "develop_max_cost_usd: 50\n" });
      const { exitCode, json, stderr } = await world.run(world.story(), repo, flags);
      expect([exitCode, json.develop_status], stderr).toEqual([1, "cost_exceeded"]);
      expect(stderr).toMatch(/up to \$1.00 for this run, and up to \$500.00 for this host.*cannot raise the ceiling/s);
      expect(json.cost_usd).toBeGreaterThanOrEqual(1);
      expect(json.cost_usd).toBeLessThan(1.21);
      expect(await spend()).toMatchObject({ total_usd: expect.closeTo(json.cost_usd, 6), tokens: world.model.served });

      const { session } = world.model.turns[0];
      world.script(() => coderDone());
      const resumed = await world.json([
        "resume",
        json.run_id,
        "--max-cost-usd",
        "none",
        "--answer",
        `Use ${KEYS.OPENAI_API_KEY}.`,
      ]);
      expect([resumed.json.develop_status, world.model.turns[0].session], resumed.stderr).toEqual([
        "approved",
        session,
      ]);
      expect(world.git(repo, "show", `${json.branch}:early`)).toBe("kept");
    },
  );

  test("killed and cancelled turns count, and so do the requests that an agent makes itself", async () => {
    world.useFullStack();
    const ownRequest = `node -e 'fetch("http://127.0.0.1:28129/v1/messages", {
      method: "POST",
      headers: { "x-api-key": process.env.ANTHROPIC_API_KEY },
      body: JSON.stringify({ model: "claude-haiku-4-5", messages: [] }),
    }).then((answer) => answer.text())'`;
    world.script(({ nth }) => `${ownRequest}; touch began-${nth}; sleep 600`);
    const { json } = await world.run(world.story(), world.repo(), [...ALONE, "--detach"]);
    const began = (nth) => eventually(() => readFileSync(join(json.run_dir, `worktree/began-${nth}`)), `try ${nth}`);
    await began(1);
    process.kill((await listSupervisors(json.run_dir))[0].pid, "SIGKILL");
    await began(2);
    const cancelled = await world.json(["cancel", json.run_id]);

    const report = await spend("--since", "1h");
    expect([report.tokens, report.estimated]).toEqual([world.model.served, false]);
    expect(report.by_model.map(({ name, tokens }) => [name, tokens.output])).toEqual([
      ["claude-opus-5", 2 * USAGE.output],
      ["claude-haiku-4-5", 2 * USAGE.output],
    ]);
    expect(cancelled.json.cost_usd).toBeCloseTo(report.total_usd, 6);
    world.script(approving());
    const resumed = await world.json(["resume", json.run_id]);
    expect(resumed.json.cost_usd).toBeCloseTo((await spend()).total_usd, 6);
    expect((await world.cli(["spend"])).stdout).toMatch(/^total +\$\d.*of a ceiling of \$500.*Add a greeting.*coder/s);
    expect(await spend("--since", "2999-01-01")).toMatchObject({ total_usd: 0, by_day: [] });
    expect((await world.cli(["spend", "--since", "soon"])).exitCode).toBe(20);
  });

  test("at the host's ceiling runs wait, in mid-turn too, the operator is told, and they go on when it is raised", async () => {
    const told = join(world.root, "told");
    const config = readFileSync(configFile, "utf8");
    const withCeiling = (usd) => config.replace("[story_develop]", `[story_develop]\nmax_daily_cost_usd = ${usd}`);
    writeFileSync(configFile, withCeiling(0.5));
    appendFileSync(configFile, `[notifications]\non_needs_human = "cat >> ${told}"\n`);
    world.script(() => ({ command: "true", next: "true" }));
    const start = async () => (await world.run(world.story(), world.repo(), [...ALONE, "--detach"])).json;
    const waits = ({ run_dir }) =>
      untilState(run_dir, ({ stage }) => stage?.includes("waits at the host's cost ceiling"));
    const first = await start();
    await waits(first);
    const second = await start();
    await waits(second);
    expect([triesOf(first.run_dir, "coder"), triesOf(second.run_dir, "coder")]).toEqual([["host_ceiling"], []]);
    expect((await spend()).total_usd).toBeLessThan(0.71);
    expect(await eventually(() => JSON.parse(readFileSync(told, "utf8").split("\n")[0]))).toMatchObject({
      reason: "host_ceiling",
      summary: expect.stringContaining("its ceiling is $0.50"),
    });

    world.script(approving());
    writeFileSync(configFile, withCeiling('"none"'));
    for (const { run_dir } of [first, second]) await untilState(run_dir, ({ status }) => status === "approved");
  });

  test("a model with no price is counted at its vendor's dearest, and labelled", async () => {
    world.model.usage = { input: 1000, cached: 0, output: 0 };
    world.script(approving());
    const flags = [...ONE_REVIEWER, "--only-tool", "codex", "--model", "codex=our-model"];
    const { json, stderr } = await world.run(world.story(), world.repo(), flags);
    expect(json).toMatchObject({
      develop_status: "approved",
      cost_usd: expect.closeTo(0.6, 2),
      cost_is_estimate: true,
    });
    expect(stderr).toMatch(/up to \$100.00 for this run.*\$0.60 \(estimate\)/s);
  });

  test("an answer that its agent hangs up on is still counted", async () => {
    const { released, release } = latch();
    world.model.refuses = async ({ model }) => void (model === "claude-haiku-4-5" && (await released));
    const hangUp = `node -e 'fetch("http://127.0.0.1:28129/v1/messages", {
      method: "POST",
      headers: { "x-api-key": process.env.ANTHROPIC_API_KEY },
      body: JSON.stringify({ model: "claude-haiku-4-5", stream: true, messages: [] }),
      signal: AbortSignal.timeout(2000),
    }).catch(() => {})'`;
    const afterwards = async () => {
      release();
      await eventually(async () => (await spend()).by_model.length === 2, "the abandoned answer");
    };
    world.script(() => ({ command: `${hangUp}; touch a; ${coderDone()}`, next: afterwards }));
    expect((await world.run(world.story(), world.repo(), ALONE)).exitCode).toBe(0);
    expect((await spend()).tokens).toEqual(world.model.served);
  });
});
