import { mkdir, readdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { createEval, digestRequest, makeEvalId } from "../../evals/create.js";
import { EvalDir, ReportDir } from "../../evals/eval-dir.js";
import type { EvalPlan, EvalRequest, LoadedCase } from "../../evals/rules/plan.js";
import { exists } from "../../host/files.js";
import { withLock } from "../../host/lock.js";
import { getErrorMessage, InputError } from "../../lib/errors.js";
import type { WorkflowSender } from "../task-sender.js";
import { EvalRun } from "./follow.js";
import { missingToolchains } from "./preview.js";

const MAX_SAMPLES = 20_000;

/** The unfinished eval that measures the same thing, under these limits; or a new one. */
export async function openEval(
  sender: WorkflowSender,
  request: EvalRequest,
  cases: readonly LoadedCase[],
  { reportDir, rescoring = null }: { reportDir?: string | undefined; rescoring?: EvalPlan["rescoring"] } = {},
): Promise<EvalRun> {
  const { home, env } = sender;
  const digest = digestRequest(request, cases, rescoring);
  const wanted = reportDir === undefined ? undefined : resolve(reportDir);
  if ((rescoring?.keys.length ?? 2 * cases.length) * request.k > MAX_SAMPLES)
    throw new InputError(`That is over the limit of ${MAX_SAMPLES} samples. Lower -k, or name some cases with --case.`);
  for (const notice of rescoring ? [] : await missingToolchains(cases, env)) sender.notify(`note: ${notice}`);
  await home.create();
  await mkdir(home.evals, { recursive: true });
  return withLock(join(home.service, "evals.lock"), async () => {
    const held = wanted === undefined ? undefined : await planIn(wanted, digest);
    for (const dir of await EvalDir.uncollected(home)) {
      const plan = await dir.readPlan().catch(() => undefined);
      if (plan?.digest !== digest || (wanted !== undefined && plan.reportDir !== wanted)) continue;
      const renewed = { ...plan, limits: request.limits };
      await Promise.all([dir.writePlan(renewed), new ReportDir(plan.reportDir).writePlan(renewed)]);
      sender.notify(`Continuing ${plan.id}.`);
      return new EvalRun(sender, dir, renewed);
    }
    const id = held?.id ?? makeEvalId(request.kind, new Date(), crypto.randomUUID());
    const dir = EvalDir.of(home, id);
    const about = { ...request, id, digest, reportDir: wanted ?? dir.path, rescoring, schedule: null };
    return new EvalRun(sender, dir, await createEval(dir, about, cases, env));
  });
}

/** A report directory holds one eval. Its samples count again, wherever they were taken. */
async function planIn(folder: string, digest: string): Promise<EvalPlan | undefined> {
  const names = await mkdir(folder, { recursive: true })
    .then(() => readdir(folder))
    .catch((error: unknown) => {
      throw new InputError(`--report-dir cannot be used: ${getErrorMessage(error)}`);
    });
  if (names.length === 0) return undefined;
  const plan = (await exists(join(folder, "eval.json"))) ? await new ReportDir(folder).readPlan() : undefined;
  if (plan?.digest === digest) return plan;
  throw new InputError(
    `${folder} ${plan ? "holds an eval of other cases or settings" : "is not empty"}. Give another --report-dir.`,
  );
}
