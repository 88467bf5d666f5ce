import { withAddendum } from "../../brief-review/rules/brief.js";
import type { Layer } from "../../config/rules/layer.js";
import type { ForgeRef } from "../../forges/rules/ref.js";
import { digest } from "../../lib/digest.js";
import { InputError } from "../../lib/errors.js";
import { describeTarget, type JobKind, type Target } from "../../pull-requests/rules/job.js";
import type { Plan } from "./plan.js";
import type { Story } from "./story.js";

export function slug(text: string, limit: number): string {
  const ascii = text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const dashed = ascii.replace(/[^a-z0-9]+/g, "-").replace(/^-/, "");
  return dashed.slice(0, limit).replace(/-$/, "") || "task";
}

export type StorySource = { kind: "file"; path: string } | { kind: "description"; text: string };

/** A story's id. The same repo with the same file or description always gives the same id. */
export function makeTaskId(repo: string, source: StorySource): string {
  const key = source.kind === "file" ? source.path : source.text;
  const name = source.kind === "file" ? key.replace(/^.*\//, "").replace(/\.[^.]*$/, "") : key;
  return `${slug(name, 24)}-${digest([repo, source.kind, key], 12)}`;
}

export function makeRunId(taskId: string, ordinal: number): string {
  return digest([taskId, ordinal], 8);
}

export function makeBranchName(prefix: string, title: string, runId: string): string {
  return `${prefix}${slug(title, 50)}-${runId}`;
}

/** Changes when what the story asks for changes. Its settings, spacing and ticked boxes do not count. */
export function digestStory({ title, description, criteria }: Story): string {
  const words = [title, description, ...criteria.map((criterion) => criterion.text)];
  return digest(words.map((text) => text.replace(/\s+/g, " ")));
}

export function digestSettings(layers: readonly Layer[]): string {
  return digest(layers.map(({ values }) => Object.entries(values).sort(([a], [b]) => a.localeCompare(b, "en"))));
}

/** There is one id for each kind of job on each PR, range or branch, so only one such run can be open at a time. */
export function makePrJobTaskId(repo: string, kind: JobKind | "watch", target: Target): string {
  const name = describeTarget(target);
  return `${kind}-${slug(name, 24)}-${digest([repo, "job", kind, name], 12)}`;
}

export function makeWatchId(repo: string, number: number): string {
  return makePrJobTaskId(repo, "watch", { kind: "pr", number, url: null });
}

/** An issue has the same id from every checkout. */
export function makeIssueTaskId({ apiUrl, owner, repo }: ForgeRef, number: number): string {
  return `${slug(repo, 24)}-issue-${number}-${digest([apiUrl, `${owner}/${repo}`.toLowerCase(), number], 8)}`;
}

/** A lab issue has a separate id for each lab agent, since one host may run several. */
export function makeLabTaskId({ apiUrl, owner, repo }: ForgeRef, number: number, agent: string): string {
  return `${slug(repo, 24)}-lab-${number}-${digest([apiUrl, `${owner}/${repo}`.toLowerCase(), number, agent], 8)}`;
}

export function makeBriefTaskId(repo: string, storyId: string): string {
  return `brief-review-${slug(storyId, 24)}-${digest([repo, "brief", storyId], 12)}`;
}

/** Whether a story is unchanged since a run began, apart from the addendum that the run itself added. */
export function isSameStory({ story, addendum }: Plan, now: Story): boolean {
  const extended = addendum !== null && withAddendum(story.text, addendum).trim() === now.text;
  return digestStory(story) === digestStory(extended ? { ...now, description: story.description } : now);
}

export function requireSameStory(plan: Plan, now: Story): void {
  if (isSameStory(plan, now)) return;
  throw new InputError(
    `The story was edited after run ${plan.runId} began. To develop it as it is now, on a new branch: story-develop redevelop ${plan.runId}`,
  );
}

export function makeEvalTaskId(evalId: string): string {
  return `eval-${evalId}`;
}

export function makeEpicId(repo: string, folder: string): string {
  return `epic-${slug(folder.replace(/^.*\//, ""), 24)}-${digest([repo, "epic", folder], 12)}`;
}

export function makeSplitTaskId(repo: string, storyId: string): string {
  return `split-${slug(storyId, 24)}-${digest([repo, "split", storyId], 12)}`;
}

/** A PR that is closed, reopened and merged is learned from twice. */
export function makeLibrarianTaskId(repo: string, pr: { number: number; url: string; state: string }): string {
  return `lessons-${pr.number}-${digest([repo, "lessons", pr.url, pr.state], 12)}`;
}
