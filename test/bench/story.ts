// The benchmarks' story: how it is scripted, and how the product runs it. `floor.ts` runs the same one without it.
import { setTimeout as sleep } from "node:timers/promises";
import { PROFILES } from "../../src/config/rules/profiles.js";
import { coderDone, findings, lgtm, write } from "../support/script.js";
import { timed } from "./measure.js";

const CHECKS = {
  standard: { round: ["lint", "typecheck", "test", "sast"], candidate: [] },
  thorough: { round: ["lint", "typecheck", "test", "sast"], candidate: ["dep-audit", "coverage", "semgrep"] },
};

/**
 * The first reviewer has findings in every round but the last. `turn` and `check` are in seconds. With `hasCode`, the
 * coder writes a function and its test, so that the evidence checks have something to measure.
 */
export function describeStory({ profile = "standard", ...given } = {}) {
  const story = {
    profile,
    reviewers: PROFILES[profile].panel,
    checks: CHECKS[profile],
    formats: true,
    hasCode: false,
    rounds: 2,
    turn: 0,
    check: 0,
    files: 0,
    lines: 1,
    findings: 1,
    ...given,
  };
  const wait = `sleep ${story.check}`;
  const names = [...story.checks.round, ...story.checks.candidate];
  const commands = {
    ...(story.formats && { format: "true" }),
    ...Object.fromEntries(names.map((name) => [name, wait])),
    ...(story.hasCode && { test: `${wait} && node --test` }),
  };
  return { ...story, commands };
}

const testOf = (name, expected) =>
  `const { test } = require("node:test");\nconst assert = require("node:assert");\n` +
  `test("${name}", () => assert.equal(require("../${name}.js")(3), ${expected}));\n`;

export function createRepo(world, story) {
  const settings = { develop_review_profile: story.profile, develop_check_commands: story.commands };
  const files = Array.from({ length: story.files }, (_, index) => [
    `src/part${index % 500}/file${index}.txt`,
    `export const value${index} = ${index};\n`.repeat(40),
  ]);
  const code = { "same.js": "module.exports = (n) => n;\n", "test/same.test.js": testOf("same", 3) };
  const repo = world.repo({
    ".story-develop.yml": JSON.stringify(settings),
    ...(story.hasCode && code),
    ...Object.fromEntries(files),
  });
  world.git(repo, "gc", "--quiet");
  return repo;
}

export function scriptStory(world, story) {
  const listFindings = (round) =>
    Array.from({ length: story.findings }, (_, index) => ({
      ...(round > 1 && {
        finding_id: `f-${String(index + 1).padStart(3, "0")}`,
        status: index < round - 1 ? "fixed" : "open",
      }),
      rationale: `Case ${index} is not handled, and the caller is not told.`,
    }));
  const edit = (round) =>
    story.hasCode
      ? write({
          "scale.js": `module.exports = function scale(n) {\n  return n * ${round + 1};\n};\n`,
          "test/scale.test.js": testOf("scale", 3 * (round + 1)),
        })
      : `for ((line = 0; line < ${story.lines}; line++)); do echo ${round} $line; done > change.txt`;
  const cited = story.hasCode ? { evidence: "scale.js", test: "test/scale.test.js::scale" } : {};
  world.script(async ({ role, round }) => {
    await sleep(story.turn * 1000);
    if (role === "coder") return `${edit(round)}\n${coderDone()}`;
    return role === story.reviewers[0] && round < story.rounds ? findings(...listFindings(round)) : lgtm(cited);
  });
}

/** Times `run` from its start to its exit. */
export async function runStory(world, story, repo, flags = []) {
  scriptStory(world, story);
  const panel = story.reviewers.flatMap((name) => ["--reviewer", name]);
  const args = [...flags, ...panel, "--max-rounds", String(story.rounds)];
  const { value, seconds } = await timed(() => world.run(world.story(), repo, args));
  const { json, stderr } = value;
  if (json?.develop_status !== "approved" || json.rounds !== story.rounds)
    throw new Error(`The story did not go as scripted:\n${stderr.slice(-3000)}`);
  if (story.hasCode && !(json.evidence.mutants?.killed > 0 && json.evidence.changed_lines?.covered > 0))
    throw new Error(`The evidence was not measured: ${JSON.stringify(json.evidence)}`);
  return { seconds, json, endedAt: Date.now() };
}
