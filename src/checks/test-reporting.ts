import { chmod, cp, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { packageFile } from "../host/package.js";
import { passedEnvironment } from "../lib/environment.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import type { RunContext } from "../run/context.js";
import type { Mount } from "../sandbox/sandbox.js";
import { jobFiles } from "../supervisor/job-files.js";
import { versionIn } from "../toolchains/rules/toolchain.js";
import type { Command } from "./rules/checks.js";
import { programsIn } from "./rules/command-steps.js";

export interface TestReporting {
  env: Record<string, string>;
  path: string[];
  mounts: Mount[];
}

/** What makes the usual runners report each test, while the command itself is run word for word. */
export async function prepareTestReporting(
  context: RunContext,
  command: Command,
  sha: string,
  jobDir: string,
): Promise<TestReporting> {
  const { needs, settings } = context.plan;
  const { testReports, system } = jobFiles(jobDir);
  // It is copied, since Docker Desktop cannot mount a global install.
  const reporters = join(system, "test-reporters");
  await Promise.all([
    cp(packageFile("dist/bundled/test-reporters"), reporters, { recursive: true }),
    mkdir(testReports, { recursive: true }),
  ]);
  // A package's files may have lost their modes on the way here.
  await chmod(join(reporters, "bin/go"), 0o755);

  const words = (await programsIn(await context.host.readCommitFiles(context, sha), command)).flat();
  const uses = (ecosystem: string, program: RegExp) =>
    needs.ecosystems.includes(ecosystem) || words.some((word) => program.test(word));
  const env: Record<string, string> = { STORY_TEST_REPORTS: INSIDE.testReports };
  const given = { ...settings.env, ...passedEnvironment(context.env, settings.passEnv) };
  function add(name: string, options: string[]): void {
    env[name] = [given[name] ?? [], options].flat().join(" ");
  }
  if (uses("Node", /^(?:--test|jest|vitest|mocha)$/)) {
    const major = Number.parseInt(versionIn(context.toolchain, "node") ?? process.versions.node, 10);
    add("NODE_OPTIONS", [`--require=${INSIDE.testReporters}/preload.cjs`, ...nodeTestOptions(words, major)]);
  }
  if (uses("Python", /py\.?test$/)) {
    const report = [`--junitxml=${INSIDE.testReports}/pytest.xml`, "-o", "junit_family=xunit1"];
    add("PYTEST_ADDOPTS", [...report, "--continue-on-collection-errors", "--maxfail=0"]);
  }
  return {
    env,
    path: uses("Go", /^go$/) ? [`${INSIDE.testReporters}/bin`] : [],
    mounts: [
      { source: reporters, target: INSIDE.testReporters, writable: false },
      { source: testReports, target: INSIDE.testReports, writable: true },
    ],
  };
}

/** Node pairs reporters with destinations in order, and refuses to run if one is left over. */
function nodeTestOptions(words: readonly string[], major: number): string[] {
  if (!words.includes("--test") || major < 18) return [];
  const has = (flag: RegExp) => words.some((word) => flag.test(word));
  return [
    `--test-reporter=${INSIDE.testReporters}/node-test.cjs`,
    "--test-reporter-destination=stderr",
    ...(has(/^--test-reporter(?:=|$)/) ? [] : [`--test-reporter=${major < 23 ? "tap" : "spec"}`]),
    ...(has(/^--test-reporter-destination/) ? [] : ["--test-reporter-destination=stdout"]),
  ];
}
