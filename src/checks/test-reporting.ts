import { chmod, cp, mkdir } from "node:fs/promises";
import { join } from "node:path";
import { getPackageFile } from "../host/package.js";
import { pickNamedVariables } from "../lib/environment.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import type { RunContext } from "../run/context.js";
import type { Mount } from "../sandbox/sandbox.js";
import { getJobFiles } from "../supervisor/job-files.js";
import { findVersion } from "../toolchains/rules/toolchain.js";
import { ECOSYSTEMS } from "./ecosystems/index.js";
import type { Command } from "./rules/checks.js";
import { listPrograms } from "./rules/command-steps.js";

interface TestReporting {
  env: Record<string, string>;
  path: string[];
  mounts: Mount[];
}

/** The variables, PATH and mounts that make the usual runners report each test. The command itself is not changed. */
export async function prepareTestReporting(
  context: RunContext,
  command: Command,
  sha: string,
  jobDir: string,
): Promise<TestReporting> {
  const { needs, settings } = context.plan;
  const { testReports, system } = getJobFiles(jobDir);
  // The reporters are copied, because Docker Desktop cannot mount the folder of a global npm install.
  const reporters = join(system, "test-reporters");
  await Promise.all([
    cp(getPackageFile("dist/bundled/test-reporters"), reporters, { recursive: true }),
    mkdir(testReports, { recursive: true }),
  ]);
  // Packing and installing may have dropped the file's executable bit.
  await chmod(join(reporters, "bin/go"), 0o755);

  const words = (await listPrograms(await context.host.readCommitFiles(context, sha), command)).flat();
  const nodeVersion = findVersion(context.toolchain, "node") ?? process.versions.node;
  const given = { ...settings.env, ...pickNamedVariables(context.env, settings.passEnv) };
  const reporting: TestReporting = {
    env: { STORY_TEST_REPORTS: INSIDE.testReports },
    path: [],
    mounts: [
      { source: reporters, target: INSIDE.testReporters, writable: false },
      { source: testReports, target: INSIDE.testReports, writable: true },
    ],
  };
  for (const { name, testReporter } of ECOSYSTEMS) {
    if (!testReporter) continue;
    if (!needs.ecosystems.includes(name) && !words.some((word) => testReporter.runner.test(word))) continue;
    const { options = {}, path = [] } = testReporter.configure(words, nodeVersion);
    for (const [variable, added] of Object.entries(options))
      reporting.env[variable] = [given[variable] ?? [], added].flat().join(" ");
    reporting.path.push(...path);
  }
  return reporting;
}
