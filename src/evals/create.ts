import { cp, rename } from "node:fs/promises";
import { join } from "node:path";
import { resolveSettings } from "../config/rules/resolve.js";
import { exists, listFilesUnder } from "../host/files.js";
import type { Home } from "../host/home.js";
import { removeTree } from "../host/trees.js";
import { digest } from "../lib/digest.js";
import type { Environment } from "../lib/environment.js";
import { digestSettings } from "../run/rules/identity.js";
import { withCaseLessons } from "./case-lessons.js";
import { buildCase } from "./case-repo.js";
import { forEachCase } from "./cases.js";
import { type EvalDir, ReportDir, UNCOLLECTED } from "./eval-dir.js";
import { HIDDEN, usesCaseDir } from "./rules/case.js";
import { buildCaseLayers } from "./rules/layers.js";
import type { EvalPlan, EvalRequest, LoadedCase, PlannedCase } from "./rules/plan.js";

/** Two requests have the same digest if they measure the same thing. Their limits may differ. */
export function digestRequest(
  { kind, repo, k, layers, reviewers, profile, judge, memory }: EvalRequest,
  cases: readonly LoadedCase[],
  rescoring: EvalPlan["rescoring"] = null,
): string {
  const fingerprints = cases.map(({ fingerprint }) => fingerprint);
  const parts = [kind, repo, k, reviewers, profile, judge, digestSettings(layers), fingerprints, rescoring];
  return digest(memory ? [...parts, "memory"] : parts);
}

export function makeEvalId(name: string, at: Date, salt: string): string {
  const timestamp = at.toISOString().replace(/[-:]|\..*/g, "");
  return `${name}-${timestamp.replace("T", "-")}-${salt.slice(0, 4)}`;
}

/** Builds each case's commits and copies its probes and artifacts, so that later edits to a case have no effect. */
export async function buildCases(
  dir: EvalDir,
  request: EvalRequest,
  cases: readonly LoadedCase[],
  { home, env }: { home: Home; env: Environment },
): Promise<PlannedCase[]> {
  const built = await forEachCase(cases, async (loaded): Promise<PlannedCase> => {
    const { id, spec } = loaded;
    // Throws if the case's settings are invalid.
    resolveSettings(buildCaseLayers(request, spec));
    if (request.kind === "rescore") return { ...loaded, changes: {} };
    const artifacts =
      spec.kind === "review" ? { buggy: spec.case.artifacts_dir, "known-good": spec.known_good?.artifacts_dir } : {};
    for (const [name, folder] of Object.entries({ probe: "probe", folder: usesCaseDir(spec) && ".", ...artifacts }))
      if (folder && (await exists(join(loaded.dir, folder))))
        await cp(join(loaded.dir, folder), dir.getWorkPath(id, name), { recursive: true });
    const probes = dir.getWorkPath(id, "probe");
    for (const name of await listFilesUnder(probes))
      if (name.endsWith(HIDDEN)) await rename(join(probes, name), join(probes, name.slice(0, -HIDDEN.length)));
    return buildCase(loaded, dir.getWorkPath(id), request.repo, env);
  });
  return request.memory ? withCaseLessons(dir, built, request.repo, { home, env }) : built;
}

/** Builds the cases and writes the plan. On failure it cleans up, keeping any samples that the folder already had. */
export async function createEval(
  dir: EvalDir,
  fields: Omit<EvalPlan, "startedAt" | "cases">,
  cases: readonly LoadedCase[],
  caller: { home: Home; env: Environment },
): Promise<EvalPlan> {
  const existed = await exists(dir.path);
  try {
    const plan = {
      ...fields,
      startedAt: new Date().toISOString(),
      cases: await buildCases(dir, fields, cases, caller),
    };
    await new ReportDir(plan.reportDir).writePlan(plan);
    await dir.write(".work/open", "");
    if (!plan.schedule) await dir.write(UNCOLLECTED, "");
    await dir.writePlan(plan);
    return plan;
  } catch (error) {
    await removeTree(existed ? dir.work : dir.path);
    throw error;
  }
}
