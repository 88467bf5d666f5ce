import { mkdirSync, mkdtempSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findStoryCommands, resolveSettings } from "../../src/config/rules/resolve.js";
import { withLock } from "../../src/host/lock.js";
import { replaceFile } from "../../src/host/replace-file.js";

const resolve = ({ task = {}, project = {}, flags = {}, host = {} }) =>
  resolveSettings(
    Object.entries({ task, project, flags, host: { story_develop: host } }).map(([kind, values]) => ({
      kind,
      source: `the ${kind}`,
      values,
    })),
  );

test.each([
  // The story's, the project's, the flag's, the host's, and what counts.
  [undefined, undefined, undefined, undefined, 100],
  [300, 200, undefined, undefined, 300],
  ["none", undefined, undefined, undefined, null],
  [300, 200, 20, undefined, 20],
  ["none", 10, undefined, 20, 10],
  [5, 200, 20, undefined, 5],
  [undefined, undefined, 50, 20, 50],
  [undefined, 200, "None", 20, 200],
  [undefined, undefined, "none", 20, null],
])("of the ceilings %s, %s, %s and %s, it is %s", (task, project, flag, host, expected) => {
  const { settings } = resolve({
    task: { develop_max_cost_usd: task },
    project: { develop_max_cost_usd: project },
    flags: { "--max-cost-usd": flag },
    host: { max_cost_usd: host },
  });
  expect(settings.maxCostUsd).toBe(expected);
});

test("a story cannot loosen a guard, and is told so", () => {
  const { settings, notices } = resolve({
    task: {
      develop_check_states: { secrets: false, integrity: "informational", lint: "off" },
      develop_network: "open",
      develop_memory_limit_mb: 99_999,
    },
  });
  expect(settings).toMatchObject({ checkStates: { lint: "off" }, network: "allowlist", memoryLimitMb: 8192 });
  expect([Object.keys(settings.checkStates), notices.length]).toEqual([["lint"], 4]);
});

test("a story can tighten what the project or the host has loosened", () => {
  const loose = { project: { develop_network: "open" }, host: { check_states: { secrets: "off", integrity: "off" } } };
  const task = {
    develop_check_states: { secrets: "required" },
    develop_network: "allowlist",
    develop_disk_limit_mb: 50,
  };
  expect(resolve({ ...loose, task })).toMatchObject({
    settings: { checkStates: { secrets: "required", integrity: "off" }, network: "allowlist", diskLimitMb: 50 },
    notices: [],
  });
});

test("the commands that a story has set are told from the project's", () => {
  const task = { develop_test_command: "true # cargo audit", develop_check_commands: { lint: "semgrep" } };
  const project = { develop_setup_command: "make", develop_check_commands: { sast: "semgrep scan" } };
  expect(findStoryCommands(resolve({ task, project }))).toEqual(["true # cargo audit", "semgrep"]);
});

test("work whose lock another process has taken writes nothing, and leaves that lock alone", async () => {
  const folder = mkdtempSync(join(tmpdir(), "story-lock-"));
  const lock = join(folder, "lock");
  const work = withLock(lock, async () => {
    await replaceFile(join(folder, "before"), "");
    rmdirSync(lock);
    mkdirSync(lock);
    await replaceFile(join(folder, "after"), "");
  });
  await expect(work).rejects.toThrow("Another process has taken the lock");
  expect(readdirSync(folder)).toEqual(["before", "lock"]);
  rmSync(folder, { recursive: true });
});
