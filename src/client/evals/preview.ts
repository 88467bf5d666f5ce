import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { resolveSettings } from "../../config/rules/resolve.js";
import { resolveTeam } from "../../config/rules/team.js";
import { modelAccess } from "../../engines/access.js";
import { loadCases } from "../../evals/cases.js";
import { buildCases } from "../../evals/create.js";
import { EvalDir } from "../../evals/eval-dir.js";
import { layersFor, resolveJudgeAgent } from "../../evals/rules/layers.js";
import { CONTROLS, type EvalRequest, type LoadedCase, listUnits } from "../../evals/rules/plan.js";
import { Checkout } from "../../git/checkout.js";
import { CommitFiles } from "../../git/commit-files.js";
import { findProgram } from "../../host/programs.js";
import { removeTree } from "../../host/trees.js";
import type { Environment } from "../../lib/environment.js";
import { plural } from "../../lib/text.js";
import { projectLayer } from "../../run/base-commit.js";
import { listAgents } from "../../run/rules/plan.js";
import { Problems } from "../problems.js";

export interface EvalPreview {
  cases_dir: string;
  cases: string[];
  samples: number;
  agents: string[];
  /** What would keep it from starting, such as a reviewer with no model or no key. */
  problems: string[];
}

/** With `keys`, this environment's are the ones that would be used. */
export async function previewEval(
  request: EvalRequest,
  env: Environment,
  { keys }: { keys: boolean },
): Promise<EvalPreview> {
  const scratch = new EvalDir(await mkdtemp(join(tmpdir(), "story-eval-")));
  const [agents, problems] = [new Set<string>(), new Problems()];
  try {
    const cases = await buildCases(scratch, request, await loadCases(request), env);
    const { judge } = request;
    const tools = new Set(judge ? [judge.tool] : []);
    const agent = await problems.during(() => resolveJudgeAgent(request));
    if (agent) agents.add(`${agent.role}: ${agent.tool} ${agent.model}`);
    for (const { id, spec, changes } of cases) {
      const checkout = new Checkout(scratch.workFor(id), env);
      await problems.during(async () => {
        const project = await projectLayer(
          await CommitFiles.of(checkout.git, Object.values(changes)[0]?.base ?? ""),
          checkout,
        );
        const { settings, origins } = resolveSettings([...layersFor(request, spec), project]);
        const team = resolveTeam(settings, origins, {
          hasCoder: spec.kind !== "review",
          hasPanel: spec.kind !== "triage",
        });
        for (const { role, tool, model } of listAgents(team)) {
          agents.add(`${role}: ${tool} ${model}`);
          tools.add(tool);
        }
      });
    }
    for (const tool of keys ? tools : []) await problems.during(() => modelAccess(tool, env));
    const samples = listUnits({ ...request, cases, rescoring: null }).filter(
      ({ variant }) => variant !== CONTROLS,
    ).length;
    const about = { cases_dir: request.sources[0]?.dir ?? "", cases: cases.map(({ id }) => id) };
    return { ...about, samples, agents: [...agents].sort(), problems: problems.all };
  } finally {
    await removeTree(scratch.path);
  }
}

/** An agent that cannot run a case's tests is measured at a disadvantage. */
export async function missingToolchains(cases: readonly LoadedCase[], env: Environment): Promise<string[]> {
  const notices = [];
  for (const [language, program] of Object.entries({ go: "go", python: "python3" })) {
    const count = cases.filter(({ spec }) => spec.case.language === language).length;
    if (count > 0 && !(await findProgram(program, env)))
      notices.push(
        `${program} is not on PATH, so under bubblewrap the tests of ${plural(count, "case")} cannot run. Install it, use Docker, or pick others with --case.`,
      );
  }
  return notices;
}
