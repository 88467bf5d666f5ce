import { type DevelopStatus, EXIT } from "../../run/rules/endings.js";
import { computeCost, findCurrentStop, findDelivery } from "../../run/rules/record.js";
import type { EpicGate } from "./epic.js";
import { isCalledOff } from "./orders.js";
import type { EpicStatus, StoryState, StoryStatus } from "./status.js";

export interface EpicStoryReport {
  task_id: string;
  title: string;
  develop_status: DevelopStatus | null;
  branch: string | null;
  /** The branch that its PR targets or, without a PR, that it started from. */
  base: string | null;
  pr_url: string | null;
  file: string;
  /** The files that it depends on. */
  depends_on: string[];
  state: StoryState;
  detail: string;
  run_id: string | null;
  cost_usd: number;
}

/** What `--json` prints for an epic. Each story comes after those that it depends on. */
export interface EpicReport {
  epic_id: string;
  title: string;
  folder: string;
  repo: string;
  state: EpicStatus["state"];
  /** Null while it is at work. */
  exit_code: number | null;
  /** This includes the jobs on its conflicts and its PRs. */
  cost_usd: number;
  max_cost_usd: number | null;
  /** The checks on all the stories merged together. */
  gate: { status: EpicGate["status"]; message: string; run_id: string | null; commit: string | null } | null;
  updated_at: string;
  stories: EpicStoryReport[];
}

export function toEpicReport(status: EpicStatus): EpicReport {
  const { epic, state, spentUsd, gate } = status;
  const files = new Map(epic.stories.map(({ taskId, file }) => [taskId, file]));
  return {
    epic_id: epic.id,
    title: epic.title,
    folder: epic.folder,
    repo: epic.repo,
    state,
    exit_code: chooseExitCode(status),
    cost_usd: spentUsd,
    max_cost_usd: epic.maxCostUsd,
    gate: gate && { status: gate.status, message: gate.message, run_id: gate.runId, commit: gate.commit },
    updated_at: epic.updatedAt,
    stories: status.stories.map((story) => toStoryReport(story, files)),
  };
}

function toStoryReport(story: StoryStatus, files: ReadonlyMap<string, string>): EpicStoryReport {
  const { run, entry } = story;
  return {
    task_id: story.taskId,
    title: story.title,
    develop_status: (run && findCurrentStop(run)?.status) ?? null,
    branch: run?.plan.branch ?? null,
    base: entry?.pr?.base ?? run?.plan.base.branch ?? null,
    pr_url: entry?.pr?.url ?? (run && findDelivery(run)?.pr?.url) ?? null,
    file: story.file,
    depends_on: story.dependsOn.flatMap((taskId) => files.get(taskId) ?? []),
    state: story.state,
    detail: story.state === "delivered" && entry?.pr && entry.pr.state !== "open" ? entry.pr.state : story.detail,
    run_id: run?.plan.runId ?? null,
    cost_usd: run ? computeCost(run).usd : 0,
  };
}

function chooseExitCode({ state, stories }: EpicStatus): number | null {
  if (state === "working" || state === "checking") return null;
  if (state === "delivered") return EXIT.succeeded;
  if (state === "paused") return EXIT.interrupted;
  const isRefused = stories.some(({ refusal }) => refusal && !isCalledOff(refusal.message));
  return isRefused && stories.every(({ run }) => !run) ? EXIT.badInput : EXIT.failed;
}
