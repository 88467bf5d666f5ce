import { type BriefItem, readDraft } from "../brief-review/rules/brief.js";
import { isSameStory, makeBriefTaskId } from "../run/rules/identity.js";
import type { StoryRequest } from "../run/rules/plan.js";
import { findCurrentStop, listSteps } from "../run/rules/record.js";
import { TaskDir } from "../run/store/task-dir.js";
import { readStoryFile } from "../trackers/file.js";
import { buildContinueCommand } from "./commands.js";
import type { StoryHandle } from "./handle.js";
import { type RunSnapshot, readSnapshot } from "./report.js";
import { buildRequest, type StoryOptions } from "./request.js";
import type { WorkflowSender } from "./task-sender.js";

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
export async function reviewBrief(sender: WorkflowSender, options: BriefOptions): Promise<StoryHandle> {
  const read = await buildRequest({ ...options, settings: { ...options.settings, openPr: false } }, sender.env);
  const text = options.briefFile === undefined ? read.story : (await readStoryFile(options.briefFile)).story;
  const request: StoryRequest = {
    ...read,
    story: { ...text, metadata: read.story.metadata },
    storyPath: null,
    tracker: null,
    taskId: makeBriefTaskId(read.repo, read.taskId),
    mode: "brief-review",
    deltaFrom: options.deltaFrom ?? null,
  };
  const taskDir = await TaskDir.ensure(sender.home, request.taskId);
  const dir = await taskDir.currentRun();
  const before = dir && (await readSnapshot(dir));
  const command =
    before &&
    (!before.result || isSameStory(before.record.plan, request.story)) &&
    buildContinueCommand(before, request);
  return command
    ? sender.send(taskDir, before, { command, attaching: !before.result })
    : sender.start(taskDir, before, request);
}

export function toBriefReport({ record }: RunSnapshot): BriefReport {
  const [step] = listSteps(record, "brief");
  const draft = step?.draft ?? "";
  return {
    status: step?.problems.length === 0 ? "drafted" : "degraded",
    message: findCurrentStop(record)?.summary ?? "",
    draft,
    items: readDraft(draft).items,
    base_sha: record.plan.base.sha,
  };
}
