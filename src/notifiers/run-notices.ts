import { basename, join } from "node:path";
import { readNotificationConfig } from "../config/host-file.js";
import { findHostFile } from "../config/rules/layer.js";
import type { Epic } from "../epics/rules/epic.js";
import { touch, writeOnce } from "../host/files.js";
import type { Home } from "../host/home.js";
import { isLocked } from "../host/lock.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage } from "../lib/errors.js";
import { clip } from "../lib/text.js";
import { readCoderDescription } from "../pull-requests/rules/opening.js";
import type { Watch } from "../pull-requests/rules/watch.js";
import { isStoppedByOperator, needsPerson } from "../run/rules/choices.js";
import { findPendingQuestion } from "../run/rules/details.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { findPrJob } from "../run/rules/plan.js";
import { findCurrentStop, findDelivery, type RunRecord } from "../run/rules/record.js";
import type { WaitReason } from "../run/rules/steps.js";
import { listSyncStates, readSyncState } from "../run/store/tracker-sync-file.js";
import { findStoryUrl } from "../trackers/rules/ref.js";
import { buildStopQuestion, translateWatchReason } from "../trackers/rules/story-status.js";
import { queueMessage } from "./chat/outbox.js";
import type { ChatMessage } from "./chat/rules/message.js";
import { logFailure } from "./failure-log.js";
import type { Notice } from "./notifier.js";
import { notify } from "./notify.js";

const HOUR_MS = 3600 * 1000;

/** Notifies the operator that a run has stopped and needs them, unless they stopped it themselves. */
export async function notifyOfStop(home: Home, run: RunRecord, env: Environment): Promise<void> {
  const stop = findCurrentStop(run);
  if (!stop || !needsPerson(run) || isStoppedByOperator(run)) return;
  const { taskId, hostFile } = run.plan;
  const { key, reason, summary, actions } = buildStopQuestion(run, stop);
  const notice = { ...describeRun(run), reason, summary, actions };
  const syncState = await readSyncState(home, taskId);
  const link = notice.github_ref ?? findStoryUrl(syncState?.tracker ?? null) ?? null;
  const text = [summary, ...listQuestionPoints(run)].join("\n\n");
  await queueMessage(home, key, toChatMessage({ ...notice, summary: text, github_ref: link }), hostFile, env);
  // The daemon sends the notice for its own stories, once their tracker has a gate that can be answered. A tracker that
  // is in trouble may not have one for hours.
  if (!syncState || syncState.trouble || !(await isLocked(home.daemonLock)))
    await notifyOnce(home, key, notice, hostFile, env);
}

/** The coder's questions, or else the findings that block. */
function listQuestionPoints(run: RunRecord): string[] {
  return (findPendingQuestion(run)?.points ?? []).map(({ remarks }) =>
    remarks.map(({ who, text }) => `${who}: ${clip(text, 600)}`).join("\n"),
  );
}

/** Tells the chat channels that an approved story has its PR. */
export async function notifyOfPr(home: Home, run: RunRecord, env: Environment): Promise<void> {
  const [stop, pr] = [findCurrentStop(run), findDelivery(run)?.pr];
  if (stop?.status !== "approved" || !pr || getBehaviour(run.plan).prJob) return;
  const summary = `${stop.summary}\n\n${clip(readCoderDescription(run), 600)}`.trim();
  const message = toChatMessage({ ...describeRun(run), reason: "", summary, actions: [], github_ref: pr.url });
  await queueMessage(
    home,
    `pr-${pr.url}-${run.plan.startedAt}`,
    { ...message, event: "pr_ready" },
    run.plan.hostFile,
    env,
  );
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
  const [key, hostFile] = [`${watchId}-${needsHuman.id}`, findHostFile(layers)];
  await queueMessage(home, key, toChatMessage(notice), hostFile, env);
  if ((await isLocked(home.daemonLock)) && (await listSyncStates(home)).some(({ pr }) => pr?.url === url)) return;
  await notifyOnce(home, key, notice, hostFile, env);
}

/** Notifies the operator of something that holds an epic up, and that none of its runs has stopped for. */
export async function notifyOfEpic(
  home: Home,
  key: string,
  epic: Epic,
  { summary, isCeiling }: { summary: string; isCeiling: boolean },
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
  await notifyOnce(home, key, notice, findHostFile(epic.layers), env, isCeiling ? "ceiling_reached" : "needs_you");
}

/** Notifies the operator that a recurring story could not start. */
export async function notifyOfSchedule(
  home: Home,
  key: string,
  { name, title, repo, summary }: Record<"name" | "title" | "repo" | "summary", string>,
  hostFile: string | null,
  env: Environment,
): Promise<void> {
  const notice = {
    gate_id: null,
    story_id: name,
    story_title: title,
    project: basename(repo),
    route: null,
    reason: "failed",
    summary,
    run_id: null,
    github_ref: null,
    actions: ["story-develop schedule list"],
  };
  await notifyOnce(home, key, notice, hostFile, env);
}

export function toChatMessage(notice: Notice): ChatMessage {
  const { reason, story_title, summary, actions, github_ref, project, story_id, run_id } = notice;
  return {
    event: reason === "cost_exceeded" || reason === "host_ceiling" ? "ceiling_reached" : "needs_you",
    title: story_title,
    text: summary,
    commands: actions,
    links: github_ref ? [github_ref] : [],
    project,
    story_id,
    run_id,
  };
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
  event = toChatMessage(notice).event,
): Promise<void> {
  await queueMessage(home, key, { ...toChatMessage(notice), event }, hostFile, env);
  // If the disk is full, notifying twice is better than not at all.
  const file = getNoticeFile(home, key);
  if (!(await writeOnce(file, "").catch(() => true))) return touch(file);
  void readNotificationConfig(hostFile, env)
    .then((config) => notify(notice, config, env))
    .catch(getErrorMessage)
    .then((cause) => (cause ? logFailure(home, notice.story_id, cause) : undefined));
}
