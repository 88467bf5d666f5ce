import { cp, rename } from "node:fs/promises";
import { join } from "node:path";
import { resolveSettings } from "../config/rules/resolve.js";
import { exists, filesUnder } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import { digest } from "../lib/digest.js";
import type { Environment } from "../lib/environment.js";
import { settingsDigest } from "../run/rules/identity.js";
import { buildCase } from "./case-repo.js";
import { forEachCase } from "./cases.js";
import { type EvalDir, ReportDir, UNCOLLECTED } from "./eval-dir.js";
import { HIDDEN, usesCaseDir } from "./rules/case.js";
import { layersFor } from "./rules/layers.js";
import type { EvalPlan, EvalRequest, LoadedCase, PlannedCase } from "./rules/plan.js";

type Extras = Pick<EvalPlan, "rescoring" | "schedule">;

export function digestRequest(
  { kind, repo, k, layers, reviewers, profile, judge }: EvalRequest,
  cases: readonly LoadedCase[],
  rescoring: Extras["rescoring"] = null,
): string {
  return digest([
    kind,
    repo,
    k,
    reviewers,
    profile,
    judge,
    settingsDigest(layers),
    cases.map(({ fingerprint }) => fingerprint),
    rescoring,
  ]);
}

export function makeEvalId(name: string, at: Date, salt: string): string {
  return `${name}-${at
    .toISOString()
    .replace(/[-:]|\..*/g, "")
    .replace("T", "-")}-${salt.slice(0, 4)}`;
}

/** Builds every case, and keeps a copy of what is hidden from the agents. A case that is edited later changes nothing. */
export async function buildCases(
  dir: EvalDir,
  request: EvalRequest,
  cases: readonly LoadedCase[],
  env: Environment,
): Promise<PlannedCase[]> {
  return forEachCase(cases, async (loaded) => {
    const { id, spec } = loaded;
    resolveSettings(layersFor(request, spec));
    if (request.kind === "rescore") return { ...loaded, changes: {} };
    const artifacts =
      spec.kind === "review" ? { buggy: spec.case.artifacts_dir, "known-good": spec.known_good?.artifacts_dir } : {};
    for (const [name, folder] of Object.entries({ probe: "probe", folder: usesCaseDir(spec) && ".", ...artifacts }))
      if (folder && (await exists(join(loaded.dir, folder))))
        await cp(join(loaded.dir, folder), dir.workFor(id, name), { recursive: true });
    const probes = dir.workFor(id, "probe");
    for (const name of await filesUnder(probes))
      if (name.endsWith(HIDDEN)) await rename(join(probes, name), join(probes, name.slice(0, -HIDDEN.length)));
    return buildCase(loaded, dir.workFor(id), request.repo, env);
  });
}

/** If a case cannot be built, nothing is left but the samples that the folder had. */
export async function createEval(
  dir: EvalDir,
  about: EvalRequest & Extras & Pick<EvalPlan, "id" | "digest" | "reportDir">,
  cases: readonly LoadedCase[],
  env: Environment,
): Promise<EvalPlan> {
  const existed = await exists(dir.path);
  try {
    const plan = { ...about, startedAt: new Date().toISOString(), cases: await buildCases(dir, about, cases, env) };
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
