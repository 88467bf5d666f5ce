import type { Forge, PullRequest } from "../forges/forge.js";
import type { BranchNames } from "../git/branch-names.js";
import { InputError } from "../lib/errors.js";
import { buildPrMarker } from "../pull-requests/rules/text.js";
import { makeBranchName, makeRunId } from "./rules/identity.js";
import type { StoryRequest } from "./rules/plan.js";

interface RunName {
  ordinal: number;
  runId: string;
  branch: string;
  deliveredAs: PullRequest | undefined;
}

interface Naming {
  prefix: string;
  base: string;
  forge: Forge | undefined;
  taken: BranchNames;
}

/**
 * Names a run with the first ordinal whose branch is free. If a skipped branch has a PR, this host has lost its record
 * of the story, and only this check on the forge prevents a second PR.
 */
export async function nameRun(
  { taskId, story }: StoryRequest,
  first: number,
  { prefix, base, forge, taken }: Naming,
): Promise<RunName> {
  for (let ordinal = first; ; ordinal++) {
    const runId = makeRunId(taskId, ordinal);
    const name = { ordinal, runId, branch: makeBranchName(prefix, story.title, runId) };
    const pr = await forge?.findPullRequest(name.branch, base);
    if (pr && pr.state !== "closed" && first === 1) {
      if (pr.body.startsWith(buildPrMarker(story, "approved"))) return { ...name, deliveredAs: pr };
      if (pr.state === "open")
        throw new InputError(
          `This story already has an open PR, ${pr.url}, from a run that this host has no record of. Close it to develop the story again.`,
        );
    }
    if (!pr && !(await taken.has(name.branch))) return { ...name, deliveredAs: undefined };
  }
}
