import { execa } from "execa";
import { runCheck } from "../../checks/run-check.js";
import { preflight } from "../../checks/setup/preflight.js";
import { CHECK_STAGES } from "../../config/rules/check-catalog.js";
import { isEvidenceCheck } from "../../config/rules/check-names.js";
import type { Layer } from "../../config/rules/layer.js";
import { CODER, DEFAULT_MODEL, TOOLS } from "../../engines/rules/agents.js";
import { Checkout } from "../../git/checkout.js";
import type { TreeEntry } from "../../git/commit-files.js";
import { removeTree } from "../../host/trees.js";
import { digest } from "../../lib/digest.js";
import type { Environment } from "../../lib/environment.js";
import { InputError } from "../../lib/errors.js";
import { createRepo, createRun, probeRunSandbox } from "../../planning/create-run.js";
import { readRules } from "../../planning/project-rules.js";
import type { Host, RunContext } from "../../run/context.js";
import { listBlockingFindings, listRedChecks } from "../../run/rules/blockers.js";
import { buildEvidence } from "../../run/rules/evidence.js";
import type { Handoff } from "../../run/rules/handoff/parse.js";
import { makeRunId } from "../../run/rules/identity.js";
import type { Plan } from "../../run/rules/plan.js";
import { listSteps } from "../../run/rules/record.js";
import { parseStory, type Story } from "../../run/rules/story.js";
import { judge } from "../../run/rules/verdict.js";
import { TaskDir } from "../../run/store/task-dir.js";
import type { GateVerdict } from "../rules/gate-report.js";

export interface Change {
  story: Story;
  /** What every agent cites for every criterion. */
  test: string;
  /** The new text of each file. Null deletes it. */
  files: Record<string, string | null>;
}

/** Puts changes to one repo through a round's checks and its verdict, with no agent. The reviewers approve everything. */
export class GateBench {
  private changes = 0;

  private constructor(
    private readonly host: Host,
    private readonly taskDir: TaskDir,
    private readonly plan: Plan,
  ) {}

  /** Installs the dependencies of the repo's HEAD and runs its checks, once for all changes. */
  static async prepare(host: Host, repo: string, layers: readonly Layer[], env: Environment): Promise<GateBench> {
    const checkout = new Checkout(repo, env);
    const sha = await checkout.git.line(["rev-parse", "HEAD"]);
    const { rules, gate } = await readRules(checkout, sha, { layers, kind: "gate-eval" }, env);
    const taskId = `gate-${digest([repo, sha], 8)}`;
    const taskDir = await TaskDir.ensure(host.home, taskId);
    const agent = { tool: TOOLS[0], model: DEFAULT_MODEL, effort: null };
    const draft: Plan = {
      ...rules,
      kind: { name: "story", brief: null },
      taskId,
      runId: makeRunId(taskId, 1),
      ordinal: 1,
      branch: taskId,
      base: { branch: "main", sha },
      story: parseStory("# The base", "the base"),
      forge: null,
    };
    const { plan } = await createRun({ host, taskDir, env }, draft, async (unprepared) => {
      await createRepo(unprepared);
      await probeRunSandbox(unprepared, []);
      const { context, problems } = await preflight(unprepared, gate);
      if (problems[0]) throw new InputError(`${problems[0].message} It ended with:\n${problems[0].output}`);
      await context.dir.writePlan({
        ...context.plan,
        coder: { ...agent, role: CODER },
        panel: [{ ...agent, role: "correctness", threshold: "major", focus: null, fallbacks: [] }],
      });
    });
    return new GateBench(host, taskDir, plan);
  }

  async judge(change: Change): Promise<GateVerdict> {
    const { host, taskDir, plan } = this;
    const ref = {
      taskId: plan.taskId,
      taskDir: taskDir.path,
      host: "",
      runId: makeRunId(plan.taskId, ++this.changes + 1),
    };
    const dir = host.runDir(ref);
    await execa("cp", ["-a", taskDir.run(plan.runId).path, dir.path]);
    await dir.writePlan({ ...plan, runId: ref.runId, story: change.story });
    await recordRound(await host.openRunContext(ref), change);

    const seconds = { own: 0, added: 0 };
    for (const { name } of CHECK_STAGES.flatMap((stage) => plan.checks.filter((check) => check.stage === stage))) {
      const began = performance.now();
      await runCheck(host, ref, 1, name);
      seconds[isEvidenceCheck(name) ? "added" : "own"] += (performance.now() - began) / 1000;
    }
    const run = await dir.read();
    const blocking = listBlockingFindings(run, 1);
    const failures = listSteps(run, "check").filter(({ name }) => listRedChecks(run, 1).includes(name));
    await removeTree(dir.path);
    return {
      stopped: judge(run, 1).status !== "approved",
      stopped_by: [...new Set([...listRedChecks(run, 1), ...blocking.map(({ gate }) => gate?.check ?? "")])],
      findings: [
        ...blocking.map(({ files, rationale }) => [...files, rationale].join(": ")),
        ...failures.map(({ tail }) => tail),
      ],
      not_measured: buildEvidence(run).not_measured.map(({ what, reason }) => `${what}: ${reason}`),
      check_seconds: seconds.own,
      added_seconds: seconds.added,
    };
  }
}

/** Records what a coder who made the change, and a reviewer who approved it, would have left. */
async function recordRound({ dir, plan, repo }: RunContext, { story, test, files }: Change): Promise<void> {
  const entries: (TreeEntry | { path: string })[] = [];
  for (const [path, text] of Object.entries(files))
    entries.push(text === null ? { path } : await repo.storeFile(path, text));
  const sha = await repo.commit({
    tree: await repo.buildTree(plan.base.sha, entries),
    parent: plan.base.sha,
    message: story.title,
  });
  const at = new Date().toISOString();
  await dir.record({ kind: "commit", at, round: 1, by: CODER, sha, changed: true, notices: [] });
  const criteria = story.criteria.map(({ id }) => ({
    id,
    criterion: "",
    evidence: "",
    test,
    verdict: "met" as const,
    deferredTo: "",
  }));
  const handoff: Handoff = { status: "LGTM", summary: "", findings: [], criteria };
  for (const { role, tool, model } of [plan.coder ?? [], plan.panel].flat()) {
    const turn = {
      at,
      round: 1,
      role,
      tool,
      model,
      try: 1,
      epoch: 0,
      heard: 0,
      waited: null,
      seconds: 0,
      sessionId: null,
      costUsd: 0,
    };
    await dir.record({ kind: "turn", ...turn, outcome: { kind: "done", handoff } });
  }
}
