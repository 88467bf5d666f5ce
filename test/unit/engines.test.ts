// The fixtures are the pinned CLIs' own output, recorded against a scripted model.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { ENGINES } from "../../src/adapters/engines/index.js";
import { priceOf } from "../../src/adapters/engines/prices.js";
import { engineEvents, reportTurn } from "../../src/adapters/engines/report.js";

const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const report = (name, before = null, model = "gpt-5.5") =>
  reportTurn(
    engineEvents(ENGINES[name.split("-")[0]], fromRoot(`test/fixtures/engines/${name}.jsonl`)),
    (tokens) => priceOf(model, tokens),
    before,
  );
const usd = (value) => expect.closeTo(value, 8);

test.each([
  ["claude-success", { finished: true, sessionId: "df7e6b23-9ac7-4f20-ab3e-1d13e99037e9", costUsd: usd(0.00756) }],
  ["claude-resume", { finished: true, costUsd: usd(0.00252) }],
  [
    "claude-401",
    { finished: false, active: false, costUsd: 0, failure: "Invalid API key · Fix external API key (HTTP 401)" },
  ],
  ["claude-sigint", { finished: false, active: true }],
  ["claude-sigkill", { finished: false, active: true, costUsd: null, sessionId: expect.any(String) }],
  ["claude-background-task", { finished: true, failure: null }],
  [
    "codex-success",
    {
      finished: true,
      sessionId: "01a2ac64-7044-76a0-9c8a-9e7494a2a17d",
      costUsd: usd((2400 * 5 + 600 * 0.5 + 150 * 30) / 1e6),
    },
  ],
  ["codex-stream-cut-recovers", { finished: true, failure: null }],
  ["codex-401", { finished: false, costUsd: 0, failure: expect.stringContaining("401 Unauthorized") }],
  ["codex-sigkill", { finished: false, active: true, costUsd: null }],
])("%s", async (name, expected) => {
  expect(await report(name)).toMatchObject(expected);
});

test("a resumed codex turn costs what it added to the session", async () => {
  const { sessionTokens } = await report("codex-success");
  expect((await report("codex-resume", sessionTokens)).costUsd).toEqual(usd((800 * 5 + 200 * 0.5 + 50 * 30) / 1e6));
});

test("a model without a price has an unknown cost", async () => {
  expect((await report("codex-success", null, "our-own-model")).costUsd).toBeNull();
});

test("a point release that is newer than the price list is priced as the one before it", () => {
  const tokens = { input: 1000, cachedInput: 0, output: 100 };
  expect(priceOf("gpt-6-sol", tokens)).toBeGreaterThan(0);
  expect(priceOf("gpt-6.1-sol", tokens)).toBe(priceOf("gpt-6-sol", tokens));
});

test("a long turn is not priced as one long request", () => {
  expect(priceOf("gpt-5.5", { input: 3_333_333, cachedInput: 1_111_111, output: 7 })).toBeCloseTo(
    (2_222_222 * 5 + 1_111_111 * 0.5 + 7 * 30) / 1e6,
    4,
  );
});

test("lines of another shape mean nothing", () => {
  for (const engine of Object.values(ENGINES)) {
    expect(
      [undefined, null, 1, [], { type: "result" }, { type: "thread.started", thread_id: "--flag" }].flatMap(
        engine.parse,
      ),
    ).toEqual([]);
  }
});

test("the image has the CLI versions that the package pins, and downloads nothing for one architecture", () => {
  const { dependencies } = JSON.parse(readFileSync(fromRoot("package.json"), "utf8"));
  const dockerfile = readFileSync(fromRoot("image/Dockerfile"), "utf8").replace(/^#.*/gm, "");
  for (const name of ["@anthropic-ai/claude-code", "@openai/codex"])
    expect(dockerfile).toContain(`${name}@${dependencies[name]} `);
  expect(dockerfile).not.toMatch(/amd64|x86_64|x64|--platform/);
});
