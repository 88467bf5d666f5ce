import type { CheckName } from "../config/rules/check-names.js";
import { allSettled } from "../lib/all-settled.js";
import { InputError } from "../lib/errors.js";
import { lastLines } from "../lib/text.js";
import type { RunContext } from "../run/context.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { formatSeconds } from "../run/rules/progress.js";
import { reportProgress } from "../run/store/preparation-log.js";
import { runOnBase } from "./command-check.js";
import type { Need, Way } from "./ecosystems/ecosystem.js";
import { type BaseVerdict, describeBaseVerdict, judgeBaseRun } from "./rules/base-verdict.js";
import type { DraftCheck } from "./rules/check-set.js";
import { type Check, describeCommand } from "./rules/checks.js";
import { type SettledChecks, settleChecks } from "./rules/settle-checks.js";
import { describeBaseRun } from "./rules/tests/compare.js";
import { enter, runBatch } from "./run-commands.js";
import { findLayer } from "./setup/dependencies.js";

/** Why a check cannot judge a change as things stand. */
export interface BaseProblem {
  check: CheckName;
  kind: "red" | "broken";
  message: string;
  /** The end of the command's output. */
  output: string;
}

/**
 * Runs the checks on the base commit. A detected command that is no use there gives way to the next, or is left out if
 * the check can be. What is still wrong after that is a problem for the operator.
 */
export async function tryChecksOnBase(
  context: RunContext,
  drafts: readonly DraftCheck[],
): Promise<SettledChecks & { problems: BaseProblem[] }> {
  const isPresent = await probeWays(context, drafts);
  const rejections = new Map<Way, string>();
  const tried = new Map<string, Promise<Verdicts>>();
  for (;;) {
    const settled = settleChecks(drafts, { isPresent, rejection: (_, way) => rejections.get(way) });
    const problems: BaseProblem[] = [];
    const known = rejections.size;
    async function tryCheck(check: Check, { mandatory, byStory, needs, fallback }: DraftCheck): Promise<void> {
      const key = JSON.stringify(check);
      const verdicts = tried.get(key) ?? judgeOnBase(context, check);
      tried.set(key, verdicts);
      const isSecondChoice = [...needs, ...fallback].some(({ ways }) => ways.some((way) => rejections.has(way)));
      for (const [index, { verdict, command, output }] of (await verdicts).entries()) {
        if (verdict.kind === "usable") continue;
        const way = settled.choices.get(check.name)?.[index]?.way;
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
    if (rejections.size === known) return { ...settled, problems };
  }
}

/** A PR may be what mends its base, so there the base only settles which detected commands to use. */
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
  await reportProgress(
    dir,
    `base: check ${check.name} ${describeBaseRun(result.runs)} (${formatSeconds(result.seconds)})`,
  );
  const base = await host.readCommitFiles(context, plan.base.sha);
  return result.runs.map((run) => ({
    verdict: judgeBaseRun(check.name, run, plan.story.text, base),
    command: run.line,
    output: lastLines(run.tail),
  }));
}

/** Starts the services once, and asks the sandbox which of the detected commands it has. */
async function probeWays(
  context: RunContext,
  drafts: readonly DraftCheck[],
): Promise<(need: Need, way: Way) => boolean> {
  const { plan } = context;
  const probeFor = (need: Need, { probe }: Way) => `(${enter(need)} && ${probe})`;
  const needs = drafts.flatMap(({ needs, fallback }) => [...needs, ...fallback]);
  const probes = [...new Set(needs.flatMap((need) => need.ways.map((way) => probeFor(need, way))))];
  if (probes.length === 0 && plan.settings.services.length === 0) return () => false;
  const line = [...probes.map((probe, index) => `${probe} >/dev/null 2>&1 && echo usable ${index} &`), "wait"].join(
    "\n",
  );
  const { runs, output, tail } = await runBatch(context, {
    name: "preflight",
    on: plan.base.sha,
    commands: [{ dir: "", bin: [], line }],
    layer: await findLayer(context, plan.base.sha, 0),
    services: true,
    parsed: true,
  });
  if (runs[0]?.outcome !== "passed")
    throw new InputError(
      `The sandbox could not be made ready for the checks. Check develop_services. It said:\n${lastLines(tail)}`,
    );
  return (need, way) => output.includes(`usable ${probes.indexOf(probeFor(need, way))}\n`);
}
