import { mkdir, readdir } from "node:fs/promises";
import { resolve } from "node:path";
import type { Home } from "../host/home.js";
import { withLock } from "../host/lock.js";
import { findProgram } from "../host/programs.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { plural } from "../lib/text.js";
import { createEval, digestRequest, makeEvalId } from "./create.js";
import { EvalDir, ReportDir } from "./eval-dir.js";
import type { EvalPlan, EvalRequest, LoadedCase } from "./rules/plan.js";

const MAX_SAMPLES = 20_000;

export interface OpenEval {
  dir: EvalDir;
  plan: EvalPlan;
}

interface Caller {
  home: Home;
  env: Environment;
  notify(message: string): void;
}

/** Finds an unfinished eval of the same cases and settings and gives it the request's limits, or creates a new eval. */
export async function openEval(
  caller: Caller,
  request: EvalRequest,
  cases: readonly LoadedCase[],
  options: { reportDir?: string | undefined; rescoring?: EvalPlan["rescoring"] } = {},
): Promise<OpenEval> {
  const { home, notify } = caller;
  const { rescoring = null } = options;
  const reportDir = options.reportDir === undefined ? undefined : resolve(options.reportDir);
  const digest = digestRequest(request, cases, rescoring);
  if ((rescoring?.keys.length ?? 2 * cases.length) * request.k > MAX_SAMPLES)
    throw new InputError(`That is over the limit of ${MAX_SAMPLES} samples. Lower -k, or name some cases with --case.`);
  if (!rescoring) await warnOfMissingToolchains(caller, cases);
  await home.create();
  await mkdir(home.evals, { recursive: true });
  return withLock(home.evalsLock, async () => {
    const existing = reportDir ? await readPlanToReuse(reportDir, digest) : undefined;
    for (const dir of await EvalDir.uncollected(home)) {
      const earlier = await dir.readPlan().catch(() => undefined);
      if (earlier?.digest !== digest || (reportDir && earlier.reportDir !== reportDir)) continue;
      const plan = { ...earlier, limits: request.limits };
      await Promise.all([dir.writePlan(plan), new ReportDir(plan.reportDir).writePlan(plan)]);
      notify(`Continuing ${plan.id}.`);
      return { dir, plan };
    }
    const id = existing?.id ?? makeEvalId(request.kind, new Date(), crypto.randomUUID());
    const dir = EvalDir.of(home, id);
    const fields = { ...request, id, digest, reportDir: reportDir ?? dir.path, rescoring, schedule: null };
    return { dir, plan: await createEval(dir, fields, cases, caller) };
  });
}

/**
 * A report directory must be empty or hold the same eval. In that case its plan is returned and its samples are reused,
 * even if another host took them.
 */
async function readPlanToReuse(folder: string, digest: string): Promise<EvalPlan | undefined> {
  const names = await mkdir(folder, { recursive: true })
    .then(() => readdir(folder))
    .catch((error: unknown) => {
      throw new InputError(`--report-dir cannot be used: ${getErrorMessage(error)}`);
    });
  if (names.length === 0) return undefined;
  const reports = new ReportDir(folder);
  const plan = (await reports.hasPlan()) ? await reports.readPlan() : undefined;
  if (plan?.digest === digest) return plan;
  const problem = plan ? "holds an eval of other cases or settings" : "is not empty";
  throw new InputError(`${folder} ${problem}. Give another --report-dir.`);
}

/** An agent that cannot run a case's tests would score worse than it should. */
async function warnOfMissingToolchains({ env, notify }: Caller, cases: readonly LoadedCase[]): Promise<void> {
  for (const [language, program] of Object.entries({ go: "go", python: "python3" })) {
    const count = cases.filter(({ spec }) => spec.case.language === language).length;
    if (count > 0 && !(await findProgram(program, env)))
      notify(
        `note: ${program} is not on PATH, so under bubblewrap the tests of ${plural(count, "case")} cannot run. Install it, use Docker, or pick others with --case.`,
      );
  }
}
