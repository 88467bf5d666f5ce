import type { CommitFiles } from "../../git/commit-files.js";
import { maskSecrets } from "../../git/secret-scanner.js";
import { plural } from "../../lib/text.js";
import { findCheckResult } from "../../run/rules/record.js";
import type { CheckInput, CheckOutput } from "../check.js";
import { SOURCE_FILE } from "../ecosystems/index.js";
import { isGeneratedPath, saysItIsGenerated } from "../rules/evidence/changed-source.js";
import { findNewMarkers, listMarkers, type Marker, reportMarker } from "../rules/evidence/suppressions.js";
import { toNewFindings } from "../rules/result.js";
import { parseSource, readTestNames } from "../rules/test-cases.js";

/** Finds new comments and annotations that silence a tool or skip a test. It only reads the two commits. */
export async function run({ context, run, round, base, head, files }: CheckInput): Promise<CheckOutput> {
  const reported = findCheckResult(run, round, "integrity")?.findings ?? [];
  const before: Marker[] = [];
  const after: Marker[] = [];
  for (const { path, from } of files) {
    if (!SOURCE_FILE.test(path) || isGeneratedPath(path, context.plan.settings.generatedPaths)) continue;
    const oldPath = from ?? path;
    if (saysItIsGenerated((await base.text(oldPath)) ?? "")) continue;
    // The integrity check reports old tests that are now skipped.
    const isReported = reported.some(
      ({ rule, file }) => /^tests?-(?:disabled|switched-off)$/.test(rule) && [oldPath, path].includes(file),
    );
    const oldTests = isReported ? await readTestNames(base, [oldPath]) : undefined;
    const isDuplicate = ({ rule, test }: Marker) =>
      rule === "test-skipped" && oldTests && (!test || oldTests.has(test));
    before.push(...(await readMarkers(base, oldPath)).map((marker) => ({ ...marker, path })));
    after.push(...(await readMarkers(head, path)).filter((marker) => !isDuplicate(marker)));
  }
  const added = findNewMarkers(before, after);
  for (const marker of added) marker.code = await maskSecrets(marker.code, context.secrets);
  const findings = toNewFindings(added.map(reportMarker));
  if (findings.length === 0) return { outcome: "passed" };
  return { outcome: "failed", note: `the change adds ${plural(findings.length, "suppression")}`, findings };
}

async function readMarkers(tree: CommitFiles, path: string): Promise<Marker[]> {
  const text = await tree.text(path);
  // Few files have anything like a marker, and only those are worth parsing.
  if (text === undefined || listMarkers(path, text, undefined).length === 0) return [];
  return listMarkers(path, text, await parseSource(tree, path));
}
