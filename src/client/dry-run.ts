import { modelAccess } from "../adapters/engines/index.js";
import { checkForge } from "../adapters/forges/index.js";
import { reachRemote } from "../adapters/remote.js";
import type { Environment } from "../domain/environment.js";
import { InputError } from "../domain/errors.js";
import { requireJudge } from "../domain/gate/check-set.js";
import { ecosystemsIn } from "../domain/gate/ecosystems/index.js";
import { agentsOf, type SandboxChoice, toolsOf } from "../domain/run/plan.js";
import { describeNetwork } from "../domain/run/progress.js";
import { type Story, withCriteria } from "../domain/story.js";
import { type Explanation, survey } from "./explain.js";
import { Problems } from "./problems.js";
import type { StoryOptions } from "./request.js";

/** What `run` would do. With any `problems` it would be refused. */
export interface RunPreview extends Omit<Explanation, "settings"> {
  dry_run: true;
  task_id: string;
  title: string;
  criteria: Story["criteria"];
  repo: string;
  sandbox: SandboxChoice | null;
  network: string;
  /** `owner/name` of the repository that would get the PR. */
  pr_on: string | null;
  limits: {
    max_rounds: number;
    max_cost_usd: number | null;
    coder_timeout: number;
    reviewer_timeout: number;
    test_timeout: number;
  };
}

/** Reads the story, fetches the base and asks the forge. It starts nothing, and claims nothing. */
export async function previewRun(options: StoryOptions, env: Environment): Promise<RunPreview> {
  const { read, checkout, files, resolved, gate, explanation } = await survey(options, env);
  if (!read) throw new InputError("Give a story.");
  const { settings: _, ...shown } = explanation;
  const { settings } = resolved;
  const team = { coder: shown.coder ?? null, panel: shown.panel ?? [] };
  const problems = new Problems(shown.problems);
  const [{ chooseSandbox }, { requirePrices }] = await Promise.all([
    import("../adapters/sandboxes/choose.js"),
    import("../adapters/engines/prices.js"),
  ]);
  if (team.coder) await problems.during(() => requireJudge({ ...team, checks: gate.checks }));
  await problems.during(() => requirePrices(agentsOf(team), settings));
  for (const tool of toolsOf(team)) await problems.during(() => modelAccess(tool, env));
  const sandbox = await problems.during(() => chooseSandbox(settings, env));
  const hosted = await problems.during(async () => {
    const { ref, forge } = await reachRemote(checkout, env, settings);
    if (ref && forge) await checkForge(ref, forge);
    return ref && forge ? `${ref.owner}/${ref.repo}` : null;
  });
  const { title, criteria } = options.criteria ? withCriteria(read.story, options.criteria) : read.story;
  return {
    ...{ dry_run: true, task_id: read.taskId, title, criteria, repo: read.repo, ...shown, problems: problems.all },
    ...{ sandbox, pr_on: hosted, network: describeNetwork({ settings, needs: { ...ecosystemsIn(files), npmrc: [] } }) },
    limits: {
      ...{ max_rounds: settings.maxRounds, max_cost_usd: settings.maxCostUsd, coder_timeout: settings.coderTimeout },
      ...{ reviewer_timeout: settings.reviewerTimeout, test_timeout: settings.checkTimeout },
    },
  };
}
