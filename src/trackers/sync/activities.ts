import { basename } from "node:path";
import { resolveSettings } from "../../config/rules/resolve.js";
import { SETTINGS } from "../../config/rules/table.js";
import { saveCheckpoint } from "../../fleet/checkpoint.js";
import { getRateLimitWait } from "../../forges/http.js";
import type { Environment } from "../../lib/environment.js";
import { getErrorMessage } from "../../lib/errors.js";
import { listSecrets, redact } from "../../lib/secrets.js";
import { clip } from "../../lib/text.js";
import type { Host } from "../../run/context.js";
import { TaskDir } from "../../run/store/task-dir.js";
import { readSyncState, removeSyncState, writeSyncState } from "../../run/store/tracker-sync-file.js";
import type { SyncAction, TaskRef } from "../../workflows/contract.js";
import { withTrackedStory } from "../index.js";
import { waitsForSlot } from "../rules/admission.js";
import type { Next } from "../tracker.js";

/** The longest time between polls, whatever the host's setting, because a claim has to be renewed. */
const MAX_POLL_MS = 600_000;
const AFTER_COMMAND_MS = 2000;
const AFTER_ERROR_MS = 15_000;

/** Syncs a story with its tracker once. An error from the tracker is recorded rather than thrown, and retried later. */
export async function syncTracker(host: Host, ref: TaskRef, first: boolean, hasSlot = false): Promise<SyncAction> {
  const taskId = basename(ref.taskDir);
  const taskDir = new TaskDir(ref.taskDir);
  const staged = first ? await taskDir.readStagedSyncState() : undefined;
  if (staged) {
    await writeSyncState(host.home, staged);
    await taskDir.stageSyncState(null);
  }
  const stored = await readSyncState(host.home, taskId);
  if (!stored) return { state: "over", detail: "", reached: true, ms: null, errand: null };
  const syncState = structuredClone({ ...stored, trouble: null as string | null });
  const pollMs = await readPollMs(taskDir);
  // An admission can arrive after the story has given its slot back.
  const isAdmitted = hasSlot && waitsForSlot(syncState, Date.now());
  let env: Environment = {};
  let next: Next = { do: "wait" };
  let ms = pollMs;
  let reached = true;
  try {
    env = await host.credentials.readEnvironment(ref.taskId);
    const context = { host, env, first, isAdmitted, pollMs };
    const { tracker, repo } = syncState;
    if (await hasMoved(host, taskDir, env, first)) {
      next = { do: "end" };
    } else {
      const access = { repo, env, http: host.forgeHttp };
      next = await withTrackedStory(tracker, access, (story) => story.sync(syncState, context));
    }
  } catch (error) {
    syncState.trouble = getErrorMessage(error);
    ms = getRateLimitWait(error) ?? Math.min(pollMs, AFTER_ERROR_MS);
    reached = false;
  }
  // It gives the slot back, so that a story which is stuck does not hold up the others.
  if (isAdmitted && syncState.state === "queued") syncState.restsUntil = Date.now() + ms;
  syncState.trouble &&= clip(redact(syncState.trouble, listSecrets(env)), 500);
  const shown = { state: syncState.state, detail: syncState.trouble ?? syncState.question?.reason ?? "", reached };
  if (next.do === "end") {
    await removeSyncState(host.home, taskId);
    return { ...shown, ms: null, errand: null };
  }
  if (JSON.stringify(syncState) !== JSON.stringify(await readSyncState(host.home, taskId)))
    await writeSyncState(host.home, syncState);

  // `errand` names a workflow for the sync workflow to start unless it is open, and `order` a command to send to it.
  if (next.do === "story") {
    await host.credentials.copy(ref.taskId, taskId);
    const task = { taskId, taskDir: ref.taskDir, host: ref.host, mirrored: true };
    const title = clip(syncState.title, 200);
    return {
      ...shown,
      ms: next.command ? AFTER_COMMAND_MS : ms,
      errand: { workflow: "story", task, title, order: next.command ?? null },
    };
  }
  if (next.do === "watch") {
    await host.credentials.copy(ref.taskId, next.id);
    const task = { taskId: next.id, taskDir: host.home.watches, host: ref.host };
    const command = next.answers ? { name: "resume", argument: { question: next.answers } } : null;
    return {
      ...shown,
      ms: command ? AFTER_COMMAND_MS : ms,
      errand: { workflow: "watch", task, title: "Watches the PR", order: command },
    };
  }
  return { ...shown, ms: next.do === "look again" ? 1 : ms, errand: null };
}

/**
 * Whether another host has taken the story over. The first poll asks the checkpoint remote, because that may have
 * happened while this host was down.
 */
async function hasMoved(host: Host, taskDir: TaskDir, env: Environment, first: boolean): Promise<boolean> {
  const custody = await taskDir.readCustody();
  if (!custody) return false;
  const dir = first ? await taskDir.currentRun() : undefined;
  if (dir) return (await saveCheckpoint(host, dir, env)) !== undefined;
  return custody.host !== (await host.home.hostName());
}

export async function endTrackerSync(host: Host, { taskId, taskDir }: TaskRef): Promise<void> {
  // Keep the credentials if the story has been started again already.
  if (!(await readSyncState(host.home, basename(taskDir)))) await host.credentials.forget(taskId);
}

/** Reads only the host's settings, because the story's own may be invalid. */
async function readPollMs(taskDir: TaskDir): Promise<number> {
  const seconds = await taskDir
    .readRequest()
    .then(({ layers }) => resolveSettings(layers.filter(({ kind }) => kind === "host")).settings.pollSeconds)
    .catch(() => SETTINGS.pollSeconds.default);
  return Math.min(MAX_POLL_MS, Math.ceil(seconds * 1000));
}
