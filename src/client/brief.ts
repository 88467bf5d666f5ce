import { type BriefItem, readDraft } from "../brief-review/rules/brief.js";
import { briefTaskIdOf, isSameStory } from "../run/rules/identity.js";
import type { StoryRequest } from "../run/rules/plan.js";
import { currentStop, stepsOf } from "../run/rules/record.js";
import { TaskDir } from "../run/store/task-dir.js";
import { readStoryFile } from "../trackers/file.js";
import { continuation } from "./commands.js";
import type { StoryHandle } from "./handle.js";
import { type RunSnapshot, snapshotOf } from "./report.js";
import { buildRequest, type StoryOptions } from "./request.js";
import type { Courier } from "./task-sender.js";

export interface BriefOptions extends Omit<StoryOptions, "workDir" | "completeOnApproval"> {
  /** The commit of an earlier review: only what has changed since is looked at. */
  deltaFrom?: string | undefined;
  /** A file whose text is reviewed in place of the story's. */
  briefFile?: string | undefined;
}

export interface BriefReport {
  /** `degraded`: there is no usable draft. */
  status: "drafted" | "degraded";
  message: string;
  draft: string;
  items: BriefItem[];
  base_sha: string;
}

/** Has a story's brief reviewed, and writes nothing to its tracker. An unfinished review of the same text is continued. */
export async function reviewBrief(courier: Courier, options: BriefOptions): Promise<StoryHandle> {
  const read = await buildRequest({ ...options, settings: { ...options.settings, openPr: false } }, courier.env);
  const text = options.briefFile === undefined ? read.story : (await readStoryFile(options.briefFile)).story;
  const request: StoryRequest = {
    ...{ ...read, story: { ...text, metadata: read.story.metadata }, storyPath: null, tracker: null },
    ...{ taskId: briefTaskIdOf(read.repo, read.taskId), mode: "brief-review", deltaFrom: options.deltaFrom ?? null },
  };
  const taskDir = await TaskDir.ensure(courier.home, request.taskId);
  const dir = await taskDir.currentRun();
  const before = dir && (await snapshotOf(dir));
  const order =
    before && (!before.result || isSameStory(before.record.plan, request.story)) && continuation(before, request);
  return order
    ? courier.send(taskDir, before, { order, attaching: !before.result })
    : courier.start(taskDir, before, request);
}

export function briefReportOf({ record }: RunSnapshot): BriefReport {
  const [step] = stepsOf(record, "brief");
  const draft = step?.draft ?? "";
  return {
    status: step?.problems.length === 0 ? "drafted" : "degraded",
    message: currentStop(record)?.summary ?? "",
    ...{ draft, items: readDraft(draft).items, base_sha: record.plan.base.sha },
  };
}
