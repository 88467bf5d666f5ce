import { makePrJobTaskId } from "../../../run/rules/identity.js";
import { parseTrackerText } from "../../../run/rules/story.js";
import type { JobRequest } from "../../rules/job.js";

/** Two commits that conflict: `base` is to be merged into `head`. */
export interface Range {
  base: string;
  head: string;
}

export function makeConflictTaskId(repo: string, range: Range): string {
  return makePrJobTaskId(repo, "converge", { kind: "range", ...range });
}

/** Asks for the conflict job on two of a story's parents. It pushes nothing: its result goes on the merge branch. */
export function buildConflictRequest(
  { repo, layers, stack }: Pick<JobRequest, "repo" | "layers" | "stack">,
  title: string,
  range: Range,
): JobRequest {
  const text = [
    "That story starts from the merge of several others, which were developed side by side. Do not implement it.",
    "## Acceptance criteria",
    "- The merge keeps what each side does, and adds nothing else.",
  ];
  return {
    taskId: makeConflictTaskId(repo, range),
    repo,
    layers,
    stack,
    kind: "converge",
    source: "conflicts",
    target: { kind: "range", ...range },
    story: parseTrackerText(`Merge the work that "${title}" builds on`, text.join("\n\n"), "The merge's story"),
    publish: false,
    base: null,
    criteria: null,
    resolveOnly: false,
    expect: { repo: null, head: null, base: null },
  };
}
