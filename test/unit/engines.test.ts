// The fixtures are the pinned CLIs' own output, recorded against a scripted model.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { ENGINES } from "../../src/engines/index.js";
import { engineEvents, reportTurn } from "../../src/engines/report.js";

const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const report = (name) =>
  reportTurn(engineEvents(ENGINES[name.split("-")[0]], fromRoot(`test/fixtures/engines/${name}.jsonl`)));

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
