// Subscription logins and default models, with the real CLIs on both sides: in the sandbox, and as the owner's own.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { readModelAccess, renewLogin } from "../../../src/engines/access.js";
import { createWorld } from "../../support/in-process/world.js";
import { stepsIn, triesOf } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { approving } from "../../support/script.js";
import { startVendors } from "../../support/vendors.js";
import { readJson, writeFiles } from "../../support/world.js";

describe.skipIf(lacks("bwrap", "temporal"))("with no key and no model named", () => {
  let world;
  let vendors;
  const configure = (toml = "") =>
    writeFiles(world.home, {
      ".config/story-develop/config.toml": `[story_develop]\nretry_delay_scale = 0.001\n${toml}`,
    });
  beforeAll(async () => {
    world = await createWorld({ realAgents: true });
    vendors = await startVendors(world);
  });
  beforeEach(() => {
    configure();
    rmSync(join(world.home, ".codex/config.toml"), { force: true });
    vendors.logIn();
    world.script(approving());
  });
  afterAll(() => Promise.all([world.close(), vendors.close()]));

  const run = (args = [], story = world.story(), repo = world.repo()) =>
    world.run(story, repo, args, { env: vendors.env });
  const command = (...args) => world.json(args, { env: vendors.env });

  /** The owner's own use of a CLI, with whatever login is in their home folder. */
  function asOwner(tool, ...args) {
    const options = { env: { ...world.env, ...vendors.env }, extendEnv: false, cwd: world.root, input: "Hello" };
    return execa(join(world.bin, tool), args, options);
  }

  test("a story outlasts its tokens, again and again, and the owner's CLIs work afterwards", async () => {
    vendors.logIn(-1000);
    const pass = approving();
    world.script((turn) => {
      vendors.lapse(turn.tool);
      return pass(turn);
    });
    const { json, stderr } = await run([
      "--reviewer",
      "security",
      "--reviewer",
      "architecture",
      "--reviewer",
      "correctness",
    ]);
    expect(json.develop_status, stderr).toBe("approved");
    expect(stepsIn(json.run_dir).filter(({ kind, outcome }) => kind === "turn" && outcome.kind !== "done")).toEqual([]);
    expect(new Set(vendors.refreshes)).toEqual(new Set(["claude granted", "codex granted"]));
    expect(vendors.refreshes.length).toBeGreaterThanOrEqual(5);
    const leaks = spawnSync("grep", ["-rlF", ...vendors.tokens().flatMap((token) => ["-e", token]), json.run_dir]);
    expect([leaks.status, leaks.stdout.toString()]).toEqual([1, ""]);

    // Their refresh tokens are tried too.
    for (const tool of ["claude", "codex"]) vendors.lapse(tool);
    expect((await asOwner("claude", "-p")).stdout).toBe("Done.");
    const provider = '{name="OpenAI",base_url="https://chatgpt.com/backend-api/codex",requires_openai_auth=true}';
    const plainHttp = ["-c", 'model_provider="http"', "-c", `model_providers.http=${provider}`];
    const flags = ["--skip-git-repo-check", "--disable", "enable_request_compression", "-c", "analytics.enabled=false"];
    expect((await asOwner("codex", "exec", "-m", "gpt-6-sol", ...flags, ...plainHttp, "-")).stdout).toBe("Done.");
    expect(vendors.refreshes.filter((each) => each.endsWith("refused"))).toEqual([]);
  });

  test("codex renews a refused token once, without the account check that would start a second refresh", async () => {
    const env = { ...world.env, ...vendors.env };
    vendors.lapse("codex");
    const refused = await readModelAccess("codex", env);
    const renewed = await renewLogin("codex", refused, env);
    expect(vendors.unauthorized.filter((path) => path.includes("/accounts/check"))).toEqual([]);
    expect(vendors.refreshes).toEqual(["codex granted"]);
    expect(vendors.tokens()).toEqual(expect.arrayContaining(renewed.secrets));
  });

  test("each CLI's default for the account answers, in code mode, with codex's own headers and in its region", async () => {
    vendors.workspace = { workspace_backend_origin: "https://us.chatgpt.com", account_routing_override: "us" };
    world.model.probeUsage = { input: 100, cached: 0, output: 1 };
    const { json, stderr } = await run();
    world.model.probeUsage = { input: 1, cached: 1, output: 0 };
    expect(json.develop_status, stderr).toBe("approved");
    const state = readJson(json.run_dir, "state.json");
    expect([state.coder_model, state.reviewers.correctness.model]).toEqual(["claude-opus-5-6", "gpt-6-sol"]);
    expect(vendors.requests.findLast(({ tool }) => tool === "codex").headers).toMatchObject({
      host: "us.chatgpt.com",
      version: readJson("package.json").dependencies["@openai/codex"],
      originator: "codex_exec",
      "chatgpt-account-id": "account-1",
      "x-codex-routing-hint": "model=gpt-6-sol",
      "x-openai-account-routing-override": "us",
    });
    const review = world.model.turns.find(({ tool }) => tool === "codex");
    expect(JSON.parse(review.request).input[0].type).toBe("additional_tools");
    expect(vendors.refreshes).toEqual([]);

    // One small request for each model, which is counted, and is not made for the next story.
    expect(world.model.probes.map(({ tool, request }) => [tool, request.length < 16_000]).sort()).toEqual([
      ["claude", true],
      ["codex", true],
    ]);
    const costs = stepsIn(json.run_dir).flatMap(({ kind, costUsd }) => (/probe|turn/.test(kind) ? costUsd : []));
    expect([costs.filter((cost) => cost > 0).length, json.turns_of_unknown_cost]).toEqual([5, 0]);
    // No default model is taken for its vendor's dearest.
    expect(json.cost_usd).toBeLessThan(0.03);
    expect(json.cost_usd).toBeCloseTo(
      costs.reduce((sum, cost) => sum + cost),
      5,
    );
    world.script(approving());
    expect([(await run()).json.develop_status, world.model.probes]).toEqual(["approved", []]);
  });

  test("a retired model fails doctor and stops a run before the coder is paid, until it is taken out of the config", async () => {
    configure('[story_develop.default_models]\ncodex = "gpt-5.5"\n');
    const [story, repo] = [world.story(), world.repo()];
    const { findings } = (await command("doctor", "--repo", repo, "--no-checks")).json;
    expect(findings.filter(({ status }) => status === "fail")).toMatchObject([
      { name: "codex credentials", detail: expect.stringMatching(/no model gpt-5.5.*gpt-6-sol/) },
    ]);
    const { json, stderr } = await run([], story, repo);
    expect([json.develop_status, world.model.turns]).toEqual(["infra_failed", []]);
    expect(stderr).toMatch(/codex's gpt-5.5, for correctness, failed with unknown_model.*--model codex=default/);
    configure();
    expect((await run([], story, repo)).json).toMatchObject({ develop_status: "approved", run_id: json.run_id });
  });

  test("a login that has been revoked stops the run, which goes on after a new one", async () => {
    const [story, repo] = [world.story(), world.repo()];
    vendors.revoke("codex");
    const { json, stderr } = await run([], story, repo);
    expect([json.develop_status, triesOf(json.run_dir, "coder")]).toEqual(["infra_failed", []]);
    expect(stderr).toMatch(/auth_failed.*log in again/);
    vendors.logIn();
    expect((await run([], story, repo)).json.develop_status).toBe("approved");
  });

  test("codex is asked for a login that it may keep in the system's keyring", async () => {
    vendors.logIn(-1000);
    writeFiles(world.home, { ".codex/config.toml": 'cli_auth_credentials_store = "auto"\n' });
    const { json, stderr } = await run(["--only-tool", "codex", "--reviewer", "correctness"]);
    expect([json.develop_status, new Set(vendors.refreshes)], stderr).toEqual(["approved", new Set(["codex granted"])]);
  });

  test("init takes a stale login for a login, and names no model", async () => {
    vendors.logIn(-1000);
    const repo = world.repo();
    const { json } = await command("init", "--repo", repo);
    expect(json).toMatchObject({
      logged_in: ["claude", "codex"],
      sandbox: "bwrap (bubblewrap)",
      written: [join(repo, ".story-develop.yml")],
    });
  });
});
