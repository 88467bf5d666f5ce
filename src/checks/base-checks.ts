import type { CheckName } from "../config/rules/check-names.js";
import { allSettled } from "../lib/all-settled.js";
import { InputError } from "../lib/errors.js";
import { takeLastLines } from "../lib/text.js";
import type { RunContext } from "../run/context.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { formatSeconds } from "../run/rules/progress.js";
import { reportProgress } from "../run/store/preparation-log.js";
import { runOnBase } from "./command-check.js";
import type { ProjectCheck, Way } from "./ecosystems/ecosystem.js";
import { type BaseVerdict, describeBaseVerdict, judgeBaseRun } from "./rules/base-verdict.js";
import type { DraftCheck } from "./rules/check-set.js";
import { type Check, describeCommand } from "./rules/checks.js";
import { type SettledChecks, settleChecks } from "./rules/settle-checks.js";
import { describeBaseRun } from "./rules/tests/compare.js";
import { enterFolder, runScript } from "./run-commands.js";
import { findLayer } from "./setup/dependencies.js";

/** Why a check cannot be used until the base commit or the settings are fixed. */
export interface BaseProblem {
  check: CheckName;
  kind: "red" | "broken";
  message: string;
  /** The end of the command's output. */
  output: string;
}

/**
 * Runs the checks on the base commit. If a detected command does not work there, the next one is tried, or the check is
 * skipped if it may be. Whatever still fails is given as a problem for the operator.
 */
export async function tryChecksOnBase(
  context: RunContext,
  drafts: readonly DraftCheck[],
): Promise<SettledChecks & { problems: BaseProblem[] }> {
  const isPresent = await probeWays(context, drafts);
  const rejections = new Map<Way, string>();
  const tried = new Map<string, Promise<Verdicts>>();
  for (;;) {
    const settled = settleChecks(drafts, { isPresent, rejection: (way) => rejections.get(way) });
    const problems: BaseProblem[] = [];
    const rejectedBefore = rejections.size;
    async function tryCheck(check: Check, { mandatory, byStory, needs, fallback }: DraftCheck): Promise<void> {
      const key = JSON.stringify(check);
      const verdicts = tried.get(key) ?? judgeOnBase(context, check);
      tried.set(key, verdicts);
      const isSecondChoice = [...needs, ...fallback].some(({ ways }) => ways.some((way) => rejections.has(way)));
      for (const [index, { verdict, command, output }] of (await verdicts).entries()) {
        if (verdict.kind === "usable") continue;
        const way = settled.ways.get(check.name)?.[index];
        if (way && (verdict.kind === "broken" || !mandatory || isSecondChoice))
          rejections.set(way, `"${command}" ${verdict.what} on the base commit`);
        if (!byStory && context.plan.settings.redBase === "ask")
          problems.push({
            check: check.name,
            kind: verdict.kind,
            message: describeBaseVerdict(check.name, command, verdict),
            output,
          });
      }
    }
    await allSettled(
      drafts.flatMap((draft) => {
        const check = settled.checks.find(({ name }) => name === draft.name);
        return check && isTriedFirst(context, check) ? tryCheck(check, draft) : [];
      }),
    );
    if (rejections.size === rejectedBefore) return { ...settled, problems };
  }
}

/** A PR may be the fix for a failing base. So for a PR only detected commands are tried, to choose among them. */
function isTriedFirst({ plan }: RunContext, { required, source }: Check): boolean {
  const { triesChecksOnBase, prJob } = getBehaviour(plan);
  return required && triesChecksOnBase && (source === "detected" || (source === "declared" && !prJob));
}

type Verdicts = { verdict: BaseVerdict; command: string; output: string }[];

async function judgeOnBase(context: RunContext, check: Check): Promise<Verdicts> {
  const { host, dir, plan } = context;
  await reportProgress(dir, `base: running ${check.name}: ${check.commands.map(describeCommand).join("; ")}`);
  const result = await runOnBase(context, check);
  if (!result) return [];
  const when = result.isShared ? "in an earlier story" : formatSeconds(result.seconds);
  await reportProgress(dir, `base: check ${check.name} ${describeBaseRun(result.runs)} (${when})`);
  const base = await host.readCommitFiles(context, plan.base.sha);
  return result.runs.map((run) => ({
    verdict: judgeBaseRun(check.name, run, plan.story.text, base),
    command: run.line,
    output: takeLastLines(run.tail),
  }));
}

/** Runs every detected command's probe in one sandbox. This also shows whether the services start. */
async function probeWays(
  context: RunContext,
  drafts: readonly DraftCheck[],
): Promise<(project: ProjectCheck, way: Way) => boolean> {
  const { plan } = context;
  const probeFor = (project: ProjectCheck, { probe }: Way) => `(${enterFolder(project)} && ${probe})`;
  const needs = drafts.flatMap(({ needs, fallback }) => [...needs, ...fallback]);
  const probes = [...new Set(needs.flatMap((project) => project.ways.map((way) => probeFor(project, way))))];
  if (probes.length === 0 && plan.settings.services.length === 0) return () => false;
  const line = [...probes.map((probe, index) => `${probe} >/dev/null 2>&1 && echo usable ${index} &`), "wait"].join(
    "\n",
  );
  const { passed, output, tail } = await runScript(context, line, {
    name: "preflight",
    layer: await findLayer(context, plan.base.sha, 0),
    services: true,
    parsed: true,
  });
  if (!passed)
    throw new InputError(
      `The sandbox could not be made ready for the checks. Check develop_services. It said:\n${takeLastLines(tail)}`,
    );
  return (project, way) => output.includes(`usable ${probes.indexOf(probeFor(project, way))}\n`);
}
