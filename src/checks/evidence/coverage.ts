import { listChangedLines } from "../../git/diff.js";
import { readTail } from "../../host/files.js";
import { clip } from "../../lib/text.js";
import type { RunContext } from "../../run/context.js";
import { getJobFiles } from "../../supervisor/job-files.js";
import type { CheckInput, CheckOutput } from "../check.js";
import { ECOSYSTEMS } from "../ecosystems/index.js";
import { findCodeSyntax, isProductCode, saysItIsGenerated } from "../rules/evidence/changed-source.js";
import { listNoLongerPassing } from "../rules/evidence/expectations.js";
import { insertProbes, type Probe, type ProbeHits, parseProbeLog, planProbes } from "../rules/evidence/probes.js";
import type { Coverage } from "../rules/evidence/schema.js";
import { findMovedLines, listLinePairs, readSourceFile, type SourceFile } from "../rules/evidence/source-file.js";
import { mayHoldTests } from "../rules/test-cases.js";
import { buildsSource, findLayer } from "../setup/dependencies.js";
import { hasTimedOut, listBatchTests, nameJobs, notMeasured, runOnce, type TestRun } from "./test-runs.js";

const MAX_FILES = 200;
const MAX_LINES = 5000;
const MAX_LOG_BYTES = 64 * 1024 * 1024;

export interface MeasuredCoverage {
  files: SourceFile[];
  unmeasured: Coverage["unmeasured"];
  probes: Probe[];
  hits: ProbeHits;
  seconds: number;
}

export function changesCode({ context, files }: CheckInput): boolean {
  return files.some(({ path }) => isProductCode(path, context.plan.settings.generatedPaths));
}

/** Runs the tests with a probe at each changed statement. The run is kept, so asking again costs no second one. */
export async function measureCoverage(
  input: CheckInput,
  { check, tests }: TestRun,
): Promise<MeasuredCoverage | CheckOutput> {
  const { context, commit, round } = input;
  const { files, unmeasured } = await readChangedSource(input);
  if (files.length === 0 && unmeasured[0]) return notMeasured(unmeasured[0].reason);
  const probes = planProbes(files);
  const layer = await findLayer(context, commit, round);
  const isBuiltBySetup = layer !== undefined && buildsSource(context.plan, layer.entries);
  const builtBySetup = notMeasured("the tests run what the setup built, and not the source");
  if (probes.length === 0)
    return isBuiltBySetup ? builtBySetup : { files, unmeasured, probes, hits: new Map(), seconds: 0 };

  const name = nameJobs(context, "coverage", await context.repo.resolveTree(commit));
  const batch = {
    edits: insertProbes(probes),
    addedToEnv: Object.assign({}, ...files.map(({ syntax }) => syntax.addedToEnv)),
  };
  const jobs: string[] = [];
  let [unfinished, seconds] = [tests, 0];
  // A test that did not pass might have reached the other probes. It may be flaky, so it gets a second try.
  for (const suffix of ["", "_rerun"]) {
    const result = await runOnce(input, check, commit, { ...batch, name: name + suffix });
    if (!result) return notMeasured("the dependencies could not be installed");
    jobs.push(...result.jobs);
    seconds += result.seconds;
    unfinished = listNoLongerPassing(unfinished, listBatchTests(context, check, result));
    const hits = await readProbeHits(context, jobs);
    if (hits.size === 0 && isBuiltBySetup) return { ...builtBySetup, seconds };
    if (hits.size >= probes.length || unfinished.length === 0) return { files, unmeasured, probes, hits, seconds };
    if (hasTimedOut(result)) return notMeasured("the tests ran out of time", { seconds });
  }
  const tail = `These tests do not pass with the probes:\n${clip(unfinished.map(({ id }) => id).join("\n"), 2000)}`;
  return notMeasured("the tests do not pass with probes in the changed lines", { jobs, seconds, tail });
}

export async function readProbeHits({ dir }: RunContext, jobs: readonly string[]): Promise<ProbeHits> {
  const logs = await Promise.all(jobs.map((job) => readTail(getJobFiles(dir.job(job)).probeLog, MAX_LOG_BYTES)));
  return parseProbeLog(logs.join("\n"));
}

async function readChangedSource(input: CheckInput): Promise<Pick<MeasuredCoverage, "files" | "unmeasured">> {
  const { context, base, head } = input;
  const changed = input.files.filter(({ path }) => isProductCode(path, context.plan.settings.generatedPaths));
  const read: Omit<SourceFile, "movedLines">[] = [];
  const unmeasured: Coverage["unmeasured"] = [];
  const oldPairs = new Set<string>();
  for (const [index, { path, from }] of changed.entries()) {
    const oldText = index < MAX_FILES ? ((await base.text(from ?? path)) ?? "") : "";
    for (const pair of listLinePairs(oldText)) oldPairs.add(pair);
    // Only the base can say that a file is generated, since an agent could write that into any file.
    if (!head.entry(path)?.mode.startsWith("100") || saysItIsGenerated(oldText)) continue;
    const file = index < MAX_FILES ? await readFile(input, path, from ?? path) : `only ${MAX_FILES} files are measured`;
    if (typeof file === "string") unmeasured.push({ file: path, reason: file });
    else read.push(file);
  }
  return {
    files: read.map((file) => ({ ...file, movedLines: findMovedLines(file, oldPairs) })),
    unmeasured: unmeasured.slice(0, MAX_FILES),
  };
}

/** Gives the reason if the file cannot be measured. */
async function readFile(
  { context, base, head }: CheckInput,
  path: string,
  oldPath: string,
): Promise<Omit<SourceFile, "movedLines"> | string> {
  const [syntax, text] = [findCodeSyntax(path), await head.text(path)];
  if (!syntax) return "lines in this language cannot be measured";
  if (text === undefined) return "the file is too large, or is not text";
  const language = ECOSYSTEMS.find(({ code }) => code === syntax)?.source;
  if (!head.paths.some((other) => language?.test(other) && mayHoldTests(other)))
    return "the repo has no tests in this language";
  if (syntax.isConditional?.(path, (await base.text(oldPath)) ?? text))
    return "the file is compiled only on some platforms";
  const [before, after] = [base.entry(oldPath), head.entry(path)];
  const lines =
    before && after
      ? await listChangedLines(context.repo.git, before.id, after.id)
      : text.split("\n").map((_, index) => index + 1);
  if (lines.length > MAX_LINES) return `the file has more than ${MAX_LINES} changed lines`;
  return (await readSourceFile(head, path, syntax, lines)) ?? "the file could not be parsed";
}
