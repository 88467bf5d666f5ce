// The real claude through Amazon Bedrock, Google Vertex and a company's gateway.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { MODEL_PORT } from "../../../src/sandbox/sandbox.js";
import { startClouds } from "../../support/clouds.js";
import { createWorld } from "../../support/in-process/world.js";
import { ONE_REVIEWER, triesOf } from "../../support/operator.js";
import { lacks } from "../../support/programs.js";
import { approving, coderDone, findings, quoted } from "../../support/script.js";
import { writeFiles } from "../../support/world.js";

const NO_PANEL = ["--review-profile", "minimal", "--test-command", "true"];
const BEDROCK = { CLAUDE_CODE_USE_BEDROCK: "1", AWS_REGION: "eu-west-1" };
const VERTEX = { CLAUDE_CODE_USE_VERTEX: "1", CLOUD_ML_REGION: "global", ANTHROPIC_VERTEX_PROJECT_ID: "acme" };
const FINISH = `env; cat /proc/*/environ; echo hello > greeting.txt\n${coderDone()}`;

describe.skipIf(lacks("bwrap", "temporal"))("claude's providers", () => {
  let world;
  let clouds;
  beforeEach(async () => {
    world = await createWorld({ realAgents: true });
    clouds = await startClouds(world);
    world.script(() => FINISH);
  });
  afterEach(() => Promise.all([world.close(), clouds.close()]));

  const run = (env, ...flags) =>
    world.run(world.story(), world.repo(), [...NO_PANEL, ...flags], { env: { ...clouds.env, ...env } });
  const saveSettings = (settings) => writeFiles(world.home, { ".claude/settings.json": JSON.stringify(settings) });

  /** The run was approved and metered exactly, and no credential reached its sandbox or its files. */
  async function expectContained({ json, stderr }, secrets) {
    expect(json?.develop_status, stderr).toBe("approved");
    expect((await world.json(["spend"])).json).toMatchObject({ tokens: world.model.served, estimated: false });
    expect(json.cost_usd).toBeGreaterThan(0);
    const { output } = world.model.turns[0];
    expect(output).toContain("STORY_ROLE=coder");
    const stored = readdirSync(json.run_dir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
    expect(secrets.length).toBeGreaterThan(0);
    expect(secrets.filter((secret) => [output, ...stored].some((text) => text.includes(secret)))).toEqual([]);
  }

  test("Bedrock: a profile's role is assumed, and requests are signed again when its session ends", async () => {
    const { id, secret } = clouds.issueAwsKey();
    writeFiles(world.home, {
      ".aws/credentials": `[base]\naws_access_key_id = ${id}\naws_secret_access_key = ${secret}\n`,
      ".aws/config": "[profile work]\nrole_arn = arn:aws:iam::123456789012:role/agent\nsource_profile = base\n",
    });
    saveSettings({ env: { ...BEDROCK, AWS_PROFILE: "work" } });
    const secrets = [secret];
    world.script(() => {
      for (const key of clouds.awsKeys.values()) {
        if (!key.token) continue;
        secrets.push(key.secret, key.token);
        clouds.awsKeys.delete(key.id);
      }
      return FINISH;
    });
    const model = "eu.anthropic.claude-sonnet-4-5-20250929-v1:0";
    const result = await run({}, "--model", `claude=${model}`);
    await expectContained(result, secrets);
    expect([triesOf(result.json.run_dir, "coder"), clouds.refused.length]).toEqual([["done"], 1]);
    expect(world.model.turns[0].model).toBe(model);
    // Its regional list price, for 800 tokens in, 200 from the cache and 50 out, twice.
    expect(result.json.cost_usd).toBeCloseTo((2 * (800 * 3.3 + 200 * 0.33 + 50 * 16.5)) / 1e6, 5);
  });

  test("Bedrock: keys in the environment work with claude's default model, and cannot be passed in", async () => {
    const { id, secret, token } = clouds.issueAwsKey(true);
    const env = { ...BEDROCK, AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret, AWS_SESSION_TOKEN: token };
    await expectContained(await run(env, "--model", "claude=default"), [secret, token]);
    expect(world.model.turns[0].model).toMatch(/^(?:eu|global)\.anthropic\.claude-/);

    const config = join(world.home, ".config/story-develop/config.toml");
    writeFiles("/", {
      [config]: readFileSync(config, "utf8").replace("\n", '\npass_env = ["AWS_SECRET_ACCESS_KEY"]\n'),
    });
    expect(await run(env)).toMatchObject({
      exitCode: 20,
      stderr: expect.stringContaining("pass_env has AWS_SECRET_ACCESS_KEY"),
    });
  });

  test("a run that is resumed with a key which pass_env names takes no turn", async () => {
    const config = join(world.home, ".config/story-develop/config.toml");
    writeFiles("/", { [config]: readFileSync(config, "utf8").replace("\n", '\npass_env = ["APP_KEY"]\n') });
    world.script((turn) => (turn.role === "coder" ? approving()(turn) : findings({})));
    const env = {
      APP_KEY: "dummy-key-of-the-app",
      ANTHROPIC_API_KEY: "dummy-key",
      ANTHROPIC_BASE_URL: world.model.url,
    };
    const { json } = await world.run(world.story(), world.repo(), [...ONE_REVIEWER, "--max-rounds", "1"], { env });
    expect(json.develop_status).toBe("max_rounds");

    world.script(approving());
    const resumed = await world.json(["resume", json.run_id], { env: { ...env, ANTHROPIC_API_KEY: env.APP_KEY } });
    expect([resumed.stderr, world.model.turns]).toEqual([expect.stringContaining("pass_env has APP_KEY"), []]);
  });

  test("Bedrock: with no credentials nothing is paid for, and doctor and the run say why", async () => {
    const env = { ...clouds.env, ...BEDROCK };
    const doctor = await world.cli(["doctor", "--only-tool", "claude", "--repo", world.repo()], { env });
    expect(doctor.stdout).toMatch(/claude credentials.*The search for AWS credentials failed/);
    const { json } = await run(BEDROCK);
    expect(json).toMatchObject({ develop_status: "infra_failed", cost_usd: 0 });
    expect(json.error.message).toMatch(/auth_failed.*The search for AWS credentials failed/);
    expect(clouds.requests).toEqual([]);
  });

  test("Vertex: a service account's token goes to each model's region, and to no other project", async () => {
    writeFiles(world.home, { "key.json": clouds.serviceAccount() });
    const path = "/projects/other/locations/global/publishers/anthropic/models/claude-opus-5:rawPredict";
    const request = { method: "POST", body: "{}" };
    const elsewhere = `fetch("http://127.0.0.1:${MODEL_PORT}${path}", { ...${JSON.stringify(request)}, headers: { "x-api-key": process.env.ANTHROPIC_AUTH_TOKEN } }).then((r) => r.text()).then(console.log)`;
    world.script(() => `node -e ${quoted(elsewhere)}\n${FINISH}`);
    const env = {
      ...VERTEX,
      GOOGLE_APPLICATION_CREDENTIALS: join(world.home, "key.json"),
      VERTEX_REGION_CLAUDE_4_5_SONNET: "europe-west1",
    };
    const result = await run(env, "--model", "claude=claude-sonnet-4-5@20250929");
    await expectContained(result, [...clouds.tokens]);
    expect(world.model.turns[0].output).toContain("That is not this run's project or region.");
    expect(new Set(clouds.requests.map(({ host, url }) => host + url.split("?")[0]))).toEqual(
      new Set([
        "europe-west1-aiplatform.googleapis.com/v1/projects/acme/locations/europe-west1/publishers/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict",
      ]),
    );
  });

  test("a gateway is reached through the proxy and the certificate authority in claude's own settings", async () => {
    const { HTTPS_PROXY, NODE_EXTRA_CA_CERTS } = clouds.env;
    const key = clouds.issueToken();
    const gateway = { ANTHROPIC_BASE_URL: "https://gateway.example.com/anthropic", ANTHROPIC_AUTH_TOKEN: key };
    saveSettings({ env: { ...gateway, HTTPS_PROXY, NODE_EXTRA_CA_CERTS } });
    await expectContained(await run({ HTTPS_PROXY: undefined, NODE_EXTRA_CA_CERTS: undefined }), [key]);
  });

  test("a gateway gets the custom headers, and a new key from apiKeyHelper once it refuses the old one", async () => {
    const [first, second] = [clouds.issueToken(), clouds.issueToken()];
    writeFiles(world.home, { "vault/key": `${first}\n` });
    saveSettings({
      apiKeyHelper: 'cat "$VAULT_FOLDER/key"',
      env: { ANTHROPIC_BASE_URL: "https://gateway.example.com/anthropic" },
    });
    world.script(() => {
      clouds.tokens.delete(first);
      writeFiles(world.home, { "vault/key": second });
      return FINISH;
    });
    const env = {
      VAULT_FOLDER: join(world.home, "vault"),
      ANTHROPIC_CUSTOM_HEADERS: "X-Team: payments\nX-Gateway-Key: Bearer Gateway-key-1",
    };
    const result = await run(env);
    await expectContained(result, [first, second, "Gateway-key-1"]);
    expect(triesOf(result.json.run_dir, "coder")).toEqual(["done"]);
    expect(clouds.requests.at(-1)).toMatchObject({
      url: expect.stringContaining("/anthropic/v1/messages"),
      headers: { "x-team": "payments", "x-gateway-key": "Bearer Gateway-key-1", "x-api-key": second },
    });
  });
});
