import { lstat, readFile, rename } from "node:fs/promises";
import { basename, join } from "node:path";
import { execa } from "execa";
import { z } from "zod";
import { listFilesUnder, readJsonIfWhole, unlessMissing } from "../host/files.js";
import { replaceFile } from "../host/replace-file.js";
import { removeTree } from "../host/trees.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { getJobFiles } from "../supervisor/job-files.js";
import { readCargoOutput, readTestReport } from "./rules/tests/reports.js";
import { type TestResult, testResultSchema } from "./rules/tests/test-result.js";

/** The limit for all of a command's reports together. Above it, the command is judged by its exit code alone. */
const MAX_BYTES = 64 * 1024 * 1024;
/** Folders whose XML files were installed or copied, and are not test reports. */
const NOT_SEARCHED = ["node_modules", ".venv", ".tox", "classes", "test-classes", "resources"];
const USUAL_PLACE = /\/(?:surefire-reports|failsafe-reports|test-results)\/(?:.*\/)?TEST-[^/]*$/;

/** Each test's result in a finished job, if it left a report. They are stored, because the job's tree is deleted. */
export async function readTestResults(jobDir: string, tree: string, output: string): Promise<TestResult[] | undefined> {
  const files = getJobFiles(jobDir);
  const probeLog = join(files.testReports, basename(INSIDE.probeLog));
  const kept = await readJsonIfWhole(files.testResults, z.array(testResultSchema).nullable());
  if (kept !== undefined) return kept ?? undefined;
  if ((await unlessMissing(lstat(probeLog)))?.isFile()) await rename(probeLog, files.probeLog);
  const tests = await collect({ reports: files.testReports, tree, startFile: files.owner }, output);
  await replaceFile(files.testResults, JSON.stringify(tests ?? null));
  await removeTree(files.testReports);
  return tests;
}

/** Reads the reports folder, any JUnit XML in the tree that is newer than `startFile`, and cargo's output. */
async function collect(
  { reports, tree, startFile }: { reports: string; tree: string; startFile: string },
  output: string,
): Promise<TestResult[] | undefined> {
  const requested = (await listFilesUnder(reports)).map((name) => join(reports, name));
  const pruned = NOT_SEARCHED.flatMap((name) => ["-name", name, "-prune", "-o"]);
  const search = [tree, ...pruned, "-type", "f", "-name", "*.xml", "-newer", startFile, "-print0"];
  const written = (await execa("find", search, { reject: false })).stdout.split("\0").filter(Boolean).sort();
  // A runner may write a second report of the same tests.
  const paths = [...requested, ...written.filter((path) => requested.length === 0 || USUAL_PLACE.test(path))];

  const found = [readCargoOutput(output)];
  let bytes = 0;
  for (const path of paths) {
    bytes += (await lstat(path)).size;
    if (bytes > MAX_BYTES) return undefined;
    found.push(readTestReport(await readFile(path, "utf8").catch(() => "")));
  }
  if (!found.some(Boolean)) return undefined;
  const relative = (text: string) => text.replaceAll(`${INSIDE.workspace}/`, "");
  return found
    .flatMap((tests) => tests ?? [])
    .map((test) => ({ ...test, file: relative(test.file), name: relative(test.name) }));
}
