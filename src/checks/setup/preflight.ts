import { allSettled } from "../../lib/all-settled.js";
import { describeBlocked } from "../../lib/allowlist.js";
import { InputError } from "../../lib/errors.js";
import { clip, takeLastLines, toOneLine } from "../../lib/text.js";
import type { RunContext } from "../../run/context.js";
import { findPrJob } from "../../run/rules/plan.js";
import { reportProgress } from "../../run/store/preparation-log.js";
import { describeToolchain } from "../../toolchains/rules/toolchain.js";
import { type BaseProblem, tryChecksOnBase } from "../base-checks.js";
import type { SetupStep } from "../ecosystems/ecosystem.js";
import { type DraftGate, requireTests } from "../rules/check-set.js";
import { describeCommand, type SkippedCheck } from "../rules/checks.js";
import { ensureDependencies, findLayer } from "./dependencies.js";
import { provideToolchain } from "./toolchain.js";

/**
 * Does everything that comes before the first paid turn: provides the tools, installs the base's dependencies and runs
 * the checks on the base. The returned context has the setup and the checks that worked.
 */
export async function preflight(
  unprepared: RunContext,
  gate: DraftGate,
): Promise<{ context: RunContext; problems: BaseProblem[] }> {
  const withTools = await installTools(unprepared);
  const installed = await installBase(withTools.context, gate.setup.commands, withTools.notices);
  const { context } = installed;
  const prJob = findPrJob(context.plan);
  const [{ checks, skipped, notices, problems }, preview] = await allSettled([
    tryChecksOnBase(context, gate.checks),
    tryPreview(context, gate),
    // A PR may have changed the dependencies already.
    context.plan.coder ? installForCoder(context, prJob?.head ?? context.plan.base.sha) : Promise.resolve(),
  ]);
  if (!prJob) requireTests(gate, checks);
  const plan = {
    ...context.plan,
    checks: checks.filter(({ name }) => !preview.skipped.some((each) => each.name === name)),
    skippedChecks: [...skipped, ...preview.skipped],
    notices: [...context.plan.notices, ...withTools.notices, ...installed.notices, ...notices],
  };
  return { context: { ...context, plan }, problems: [...problems, ...preview.problems] };
}

/** A PR may be the fix for an app that does not start, and so may a story that says how to start it. */
async function tryPreview(
  context: RunContext,
  { checks }: DraftGate,
): Promise<{ problems: BaseProblem[]; skipped: SkippedCheck[] }> {
  const check = checks.find(({ name }) => name === "preview");
  if (!check) return { problems: [], skipped: [] };
  const { plan } = context;
  const asks = check.required && !check.byStory && plan.settings.redBase === "ask" && !findPrJob(plan);
  try {
    const problem = await (await import("../preview/base.js")).tryPreviewOnBase(context);
    return { problems: problem && asks ? [problem] : [], skipped: [] };
  } catch (error) {
    if (check.required || !(error instanceof InputError)) throw error;
    return { problems: [], skipped: [{ name: check.name, reason: "not run: no browser works in the sandbox" }] };
  }
}

/** Fetches the run's git dependencies and provides its tools, on this host. */
export async function installTools(unprepared: RunContext): Promise<{ context: RunContext; notices: string[] }> {
  const { dir, plan, repo, sources } = unprepared;
  if (plan.needs.gitDependencies.length > 0)
    await reportProgress(dir, `fetching ${plan.needs.gitDependencies.join(", ")}`);
  const unfetched = await repo.fetchGitDependencies(plan.needs.gitDependencies);
  const { context, notices } = await provideToolchain(unprepared);
  if (context.toolchain.length > 0) await reportProgress(dir, `tools: ${describeToolchain(context.toolchain)}`);
  return { context, notices: [...sources.problems, ...unfetched, ...notices] };
}

export async function installForCoder(context: RunContext, sha: string): Promise<void> {
  const layer = (await findLayer(context, sha, 0)) ?? (await findLayer(context, context.plan.base.sha, 0));
  await context.repo.ignore(layer?.entries ?? []);
  await layer?.copyInto(context.repo.worktree);
}

/**
 * Runs the setup on the base. A detected step that fails is replaced by its next alternative, or dropped if optional.
 */
async function installBase(
  first: RunContext,
  drafted: readonly SetupStep[],
  hints: readonly string[],
): Promise<{ context: RunContext; notices: string[] }> {
  const notices: string[] = [];
  let firstFailure: string | undefined;
  for (let steps = drafted; ; ) {
    const commands = steps.map(({ dir, line, bin }) => ({ dir, line, bin }));
    const context = { ...first, plan: { ...first.plan, setup: { ...first.plan.setup, commands } } };
    if (commands.length > 0)
      await reportProgress(context.dir, `base: setting up: ${commands.map(describeCommand).join("; ")}`);
    const dependencies = await ensureDependencies(context, context.plan.base.sha, 0);
    if (!("failure" in dependencies)) {
      if (dependencies.blocked?.length) notices.push(`During the setup: ${describeBlocked(dependencies.blocked)}`);
      return { context, notices };
    }
    const { runs, blocked } = dependencies.failure;
    const failed = runs.findIndex(({ outcome }) => outcome !== "passed");
    const [step, run] = [steps[failed], runs[failed]];
    if (!step || !run) throw new Error("The setup failed, and none of its commands did.");
    const advice = [...hints, ...(blocked.length > 0 ? [describeBlocked(blocked)] : [])]
      .map((hint) => `${hint} `)
      .join("");
    firstFailure ??=
      `Installing the base commit's dependencies failed (${run.line}). ${advice}` +
      `Set develop_setup_command to a command that works in the sandbox, or to off. It ended with:\n${takeLastLines(run.tail)}`;
    const [line, ...otherwise] = run.outcome === "failed" ? (step.otherwise ?? []) : [];
    if (!line && !step.optional) throw new InputError(firstFailure);
    const outcome = line ? "so another is tried" : "and is left out";
    notices.push(
      `The setup "${clip(run.line, 200)}" fails on the base commit, ${outcome}: ${clip(toOneLine(takeLastLines(run.tail)), 300)}`,
    );
    steps = steps.toSpliced(failed, 1, ...(line ? [{ ...step, line, otherwise }] : []));
    if (!line) firstFailure = undefined;
  }
}
