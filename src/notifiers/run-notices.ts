import { appendFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { readNotificationConfig } from "../config/host-file.js";
import { findHostFile } from "../config/rules/layer.js";
import type { Epic } from "../epics/rules/epic.js";
import { writeOnce } from "../host/files.js";
import type { Home } from "../host/home.js";
import { isLocked } from "../host/lock.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage } from "../lib/errors.js";
import type { Watch } from "../pull-requests/rules/watch.js";
import { needsPerson } from "../run/rules/choices.js";
import { CANCELLED } from "../run/rules/endings.js";
import { findPrJob } from "../run/rules/plan.js";
import { findCurrentStop, isPaused, type RunRecord } from "../run/rules/record.js";
import type { WaitReason } from "../run/rules/steps.js";
import { listSyncStates, readSyncState } from "../run/store/tracker-sync-file.js";
import { buildStopQuestion, translateWatchReason } from "../trackers/rules/story-status.js";
import type { Notice } from "./notifier.js";
import { notify } from "./notify.js";

const HOUR_MS = 3600 * 1000;

/** Notifies the operator that a run has stopped and needs them, unless they stopped it themselves. */
export async function notifyOfStop(home: Home, run: RunRecord, env: Environment): Promise<void> {
  const stop = findCurrentStop(run);
  if (!stop || !needsPerson(run) || isPaused(run) || stop.summary === CANCELLED) return;
  // The daemon sends the notice for its own stories, once their tracker has a gate that can be answered.
  if ((await readSyncState(home, run.plan.taskId)) && (await isLocked(home.daemonLock))) return;
  const { key, reason, summary, actions } = buildStopQuestion(run, stop);
  await notifyOnce(home, key, { ...describeRun(run), reason, summary, actions }, run.plan.hostFile, env);
}

/**
 * Notifies the operator that a run is waiting. Many runs wait for the same thing, so each reason is sent once an hour.
 */
export async function notifyOfWait(
  home: Home,
  run: RunRecord,
  { reason, message }: { reason: WaitReason; message: string },
  env: Environment,
): Promise<void> {
  const key = `${reason}-${Math.floor(Date.now() / HOUR_MS)}`;
  await notifyOnce(home, key, { ...describeRun(run), reason, summary: message, actions: [] }, run.plan.hostFile, env);
}

/** Notifies the operator that a PR's watcher has given up. */
export async function notifyOfWatch(home: Home, watchId: string, watch: Watch, env: Environment): Promise<void> {
  const { needsHuman, repo, number, url, story, layers } = watch;
  if (!needsHuman) return;
  if ((await isLocked(home.daemonLock)) && (await listSyncStates(home)).some(({ pr }) => pr?.url === url)) return;
  const notice = {
    gate_id: null,
    story_id: watchId,
    story_title: story?.title ?? url,
    project: basename(repo),
    route: null,
    reason: translateWatchReason(needsHuman.reason),
    summary: needsHuman.detail,
    run_id: null,
    github_ref: url,
    actions: [`story-develop watch ${number} --repo ${repo}`],
  };
  await notifyOnce(home, `${watchId}-${needsHuman.id}`, notice, findHostFile(layers), env);
}

/** Notifies the operator of something that holds an epic up, and that none of its runs has stopped for. */
export async function notifyOfEpic(
  home: Home,
  key: string,
  epic: Epic,
  summary: string,
  env: Environment,
): Promise<void> {
  const notice = {
    gate_id: null,
    story_id: epic.id,
    story_title: epic.title,
    project: basename(epic.repo),
    route: null,
    reason: "failed",
    summary,
    run_id: null,
    github_ref: null,
    actions: [`story-develop resume ${epic.id}`],
  };
  await notifyOnce(home, key, notice, findHostFile(epic.layers), env);
}

/** Returns the path of the file that records that a worker has sent the notice with this key. */
export function getNoticeFile(home: Home, key: string): string {
  return join(home.notices, encodeURIComponent(key));
}

function describeRun({ plan }: RunRecord): Omit<Notice, "reason" | "summary" | "actions"> {
  return {
    gate_id: null,
    story_id: plan.taskId,
    story_title: plan.story.title,
    project: basename(plan.repo),
    route: null,
    run_id: plan.runId,
    github_ref: findPrJob(plan)?.pr?.url ?? null,
  };
}

/**
 * Sends a notice unless it has been sent before. It does not wait, because the operator's command may itself answer the
 * stop. A failure is logged and never stops a run.
 */
async function notifyOnce(
  home: Home,
  key: string,
  notice: Notice,
  hostFile: string | null,
  env: Environment,
): Promise<void> {
  async function logFailure(cause: string | undefined): Promise<void> {
    const line = `${new Date().toISOString()} ${notice.story_id}: ${cause}\n`;
    if (cause) await appendFile(join(home.service, "notify.log"), line).catch(() => {});
  }
  // If the disk is full, notifying twice is better than not at all.
  if (!(await writeOnce(getNoticeFile(home, key), "").catch(() => true))) return;
  void readNotificationConfig(hostFile, env)
    .then((config) => notify(notice, config, env))
    .catch(getErrorMessage)
    .then(logFailure);
}
