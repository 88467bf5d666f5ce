import { basename } from "node:path";
import type { WorkflowOptions } from "@temporalio/client";
import { formatCodeSpan } from "../lib/code-span.js";
import { clip, toOneLine } from "../lib/text.js";
import { SEARCH_ATTRIBUTES } from "../service/rules/search-attributes.js";
import { type Memo, type TaskRef, taskQueue, toWorkflowId, type WorkflowType } from "../workflows/contract.js";

/** How a workflow is shown in Temporal's Web UI, and to other hosts. */
export interface Label extends Pick<Memo, "title" | "repo" | "source"> {
  type: WorkflowType;
  /** One that is open under the same id is terminated. */
  replaces?: boolean;
}

export type StartOptions = WorkflowOptions & { args: [TaskRef] };

export function buildStartOptions(task: TaskRef, { type, title, repo, source, replaces }: Label): StartOptions {
  return {
    workflowId: toWorkflowId(task.taskId),
    taskQueue: taskQueue(task.host, "control"),
    staticSummary: (type === "mirror" ? "Mirrors " : "") + formatCodeSpan(clip(toOneLine(title), 90)),
    typedSearchAttributes: [
      { key: SEARCH_ATTRIBUTES.task, value: task.taskId },
      { key: SEARCH_ATTRIBUTES.project, value: basename(repo) },
      { key: SEARCH_ATTRIBUTES.host, value: task.host },
      { key: SEARCH_ATTRIBUTES.status, value: "preparing" },
    ],
    memo: { task, title: clip(toOneLine(title), 200), repo, ...(source && { source }) } satisfies Memo,
    args: [task],
    ...(replaces && { workflowIdConflictPolicy: "TERMINATE_EXISTING" }),
  };
}
