// The fixtures are the pinned CLIs' own output, recorded against a scripted model.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { calcPrice, findProvider } from "@pydantic/genai-prices";
import { describe, expect, onTestFinished, test } from "vitest";
import { variableName } from "../../src/config/rules/shapes.js";
import { listLoginFiles, readModelAccess } from "../../src/engines/access.js";
import { ENGINES } from "../../src/engines/index.js";
import { NoCredentialsError } from "../../src/engines/login.js";
import { findHostProgram, readPinnedVersion } from "../../src/engines/pinned.js";
import { readTurnReport } from "../../src/engines/report.js";
import { TOOLS } from "../../src/engines/rules/agents.js";
import { priceRequest } from "../../src/spend/prices.js";
import { UsageReader } from "../../src/spend/usage-reader.js";
import { scratchFolder } from "../support/world.js";

const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const report = (name) => readTurnReport(ENGINES[name.split("-")[0]], fromRoot(`test/fixtures/engines/${name}.jsonl`));

test.each([
  ["claude-success", { finished: true, sessionId: "df7e6b23-9ac7-4f20-ab3e-1d13e99037e9" }],
  ["claude-resume", { finished: true }],
  ["claude-401", { finished: false, active: false, failure: "Invalid API key · Fix external API key (HTTP 401)" }],
  ["claude-sigint", { finished: false, active: true }],
  ["claude-sigkill", { finished: false, active: true, sessionId: expect.any(String) }],
  ["claude-background-task", { finished: true, failure: null }],
  ["codex-success", { finished: true, sessionId: "01a2ac64-7044-76a0-9c8a-9e7494a2a17d" }],
  ["codex-resume", { finished: true, sessionId: "01a2ac64-7044-76a0-9c8a-9e7494a2a17d" }],
  ["codex-stream-cut-recovers", { finished: true, failure: null }],
  ["codex-401", { finished: false, failure: expect.stringContaining("401 Unauthorized") }],
  ["codex-sigkill", { finished: false, active: true }],
])("%s", async (name, expected) => {
  expect(await report(name)).toMatchObject(expected);
});

const dockerfile = readFileSync(fromRoot("image/Dockerfile"), "utf8").replace(/^#.*/gm, "");

test("the image downloads nothing for one architecture", () => {
  expect(dockerfile).not.toMatch(/amd64|x86_64|x64|--platform/);
});

/** What the contract needs for each engine, beside its recordings. `response` reports 100 tokens in and 50 out. */
const EXAMPLES = {
  claude: {
    keyVariable: "ANTHROPIC_API_KEY",
    folderVariable: "CLAUDE_CONFIG_DIR",
    model: "claude-opus-4-5",
    response: { usage: { input_tokens: 100, output_tokens: 50 } },
  },
  codex: {
    keyVariable: "OPENAI_API_KEY",
    folderVariable: "CODEX_HOME",
    model: "gpt-5.1",
    response: { usage: { input_tokens: 100, output_tokens: 50 } },
  },
};

describe.each(TOOLS)("the engine contract on %s", (tool) => {
  const engine = ENGINES[tool];
  const example = EXAMPLES[tool];

  function emptyHome() {
    const home = scratchFolder("engine");
    onTestFinished(() => rmSync(home, { recursive: true }));
    return home;
  }

  test("its recordings show a finished turn, a refused key and a killed turn", async () => {
    expect(await report(`${tool}-success`)).toMatchObject({ finished: true, sessionId: expect.any(String) });
    expect(await report(`${tool}-401`)).toMatchObject({ finished: false, failure: expect.stringContaining("401") });
    expect(await report(`${tool}-sigkill`)).toMatchObject({ finished: false, active: true, failure: null });
  });

  test("lines of another shape mean nothing", () => {
    const lines = [undefined, null, 1, [], { type: "result" }, { type: "thread.started", thread_id: "--flag" }];
    expect(lines.flatMap(engine.parse)).toEqual([]);
  });

  test("its command goes to the broker with the stand-in key, and names the model and the session", () => {
    const broker = { url: "http://broker.invalid", variable: example.keyVariable, standIn: "stand-in" };
    const options = { model: "a-model", effort: null, sessionId: "a-session", images: [], broker };
    const { argv, env } = engine.buildCommand(options);
    expect(argv[0]).toBe(tool);
    expect(argv).toEqual(expect.arrayContaining(["a-model", "a-session"]));
    expect(env[broker.variable]).toBe("stand-in");
    expect(JSON.stringify([argv, env])).toContain(broker.url);
  });

  test("the package and the image pin the same version of it", async () => {
    expect(engine.program.name).toBe(tool);
    expect(existsSync(await findHostProgram(engine.program, { PATH: "" }))).toBe(true);
    expect(dockerfile).toContain(`${engine.program.npmPackage}@${await readPinnedVersion(engine.program)} `);
  });

  test("without credentials it says which variable to set", async () => {
    const error = await readModelAccess(tool, { HOME: emptyHome() }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(NoCredentialsError);
    expect(error.summary).toContain(example.keyVariable);
  });

  test("a key goes into the broker's headers, and is known as a secret", async () => {
    const access = await readModelAccess(tool, { HOME: emptyHome(), [example.keyVariable]: "the-key" });
    expect(access.secrets).toEqual(["the-key"]);
    expect(Object.values(access.headers).join()).toContain("the-key");
  });

  test("it declares its variables, and no setting can pass them into a sandbox", async () => {
    const { variables } = await engine.loadLogin();
    expect(variables).toEqual(expect.arrayContaining([example.keyVariable, example.folderVariable]));
    expect(variables.filter((name) => variableName.safeParse(name).success)).toEqual([]);
  });

  test("its secret files are masked in its default folder and in a configured one", async () => {
    const { secretFiles } = await engine.loadLogin();
    const masked = await listLoginFiles({ HOME: "/home/me", [example.folderVariable]: "/opt/agent" });
    expect(secretFiles).not.toEqual([]);
    for (const folder of [join("/home/me", engine.stateFolder), "/opt/agent"])
      expect(masked).toEqual(expect.arrayContaining(secretFiles.map((name) => join(folder, name))));
  });

  test("its transcripts are in the folder that a clean-up keeps", () => {
    expect(`${engine.transcriptFolder}/`.startsWith(`${engine.stateFolder}/`)).toBe(true);
  });

  test("a response is metered at its model's list price", () => {
    const reader = new UsageReader(engine.api, { model: example.model, bytes: 1, streams: false }, () => {});
    reader.read(Buffer.from(JSON.stringify(example.response)));
    reader.end();
    expect([reader.isComplete, reader.reported]).toMatchObject([true, { input_tokens: 100, output_tokens: 50 }]);
    const listed = calcPrice(reader.reported, example.model, {
      provider: findProvider({ providerId: engine.api.vendor }),
    });
    expect(priceRequest(reader.billable, {})).toEqual({ usd: listed.total_price, estimated: false });
    expect(example.model).toMatch(engine.api.pointRelease);
  });
});
