import { cp } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../../domain/environment.js";
import { layersFor } from "../../domain/evals/layers.js";
import type { EvalPlan, EvalRequest, LoadedCase, PlannedCase } from "../../domain/evals/plan.js";
import { digest } from "../../domain/gate/result.js";
import { settingsDigest } from "../../domain/identity.js";
import { resolveSettings } from "../../domain/settings/resolve.js";
import { exists } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import { buildCase } from "./case-repo.js";
import { forEachCase } from "./cases.js";
import { type EvalDir, ReportDir } from "./eval-dir.js";

type Extras = Pick<EvalPlan, "rescoring" | "schedule">;

export function digestOf(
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

export function evalIdOf(name: string, at: Date, salt: string): string {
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
    for (const [name, folder] of Object.entries({ probe: "probe", ...artifacts }))
      if (folder && (await exists(join(loaded.dir, folder))))
        await cp(join(loaded.dir, folder), dir.workFor(id, name), { recursive: true });
    return buildCase(loaded, dir.workFor(id), request.repo, env);
  });
}

/** Nothing is left if a case cannot be built. */
export async function createEval(
  dir: EvalDir,
  about: EvalRequest & Extras & Pick<EvalPlan, "id" | "digest" | "reportDir">,
  cases: readonly LoadedCase[],
  env: Environment,
): Promise<EvalPlan> {
  try {
    const plan = { ...about, startedAt: new Date().toISOString(), cases: await buildCases(dir, about, cases, env) };
    await new ReportDir(plan.reportDir).writePlan(plan);
    await dir.write(".work/open", "");
    await dir.writePlan(plan);
    return plan;
  } catch (error) {
    await removeTree(dir.path);
    throw error;
  }
}
