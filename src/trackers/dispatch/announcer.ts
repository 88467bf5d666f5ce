import type { Logger } from "pino";
import type { NotificationConfig } from "../../config/rules/host-config.js";
import { exists } from "../../host/files.js";
import type { Home } from "../../host/home.js";
import type { Environment } from "../../lib/environment.js";
import { queueMessage } from "../../notifiers/chat/outbox.js";
import { notify } from "../../notifiers/notify.js";
import { getNoticeFile, toChatMessage } from "../../notifiers/run-notices.js";
import type { Memory } from "../rules/memory.js";
import { findStoryUrl } from "../rules/ref.js";
import type { Question, SyncState } from "../rules/sync-state.js";

/** Logs each change in a story's state, and runs `on_needs_human` for each new question. */
export class Announcer {
  /** The fields that were last logged, by task id. */
  private seen = new Map<string, string>();
  /** The keys of the questions whose notification is being sent. */
  private readonly sending = new Set<string>();

  constructor(
    private readonly log: Logger,
    private readonly hook: {
      home: Home;
      config: NotificationConfig;
      hostFile: string;
      env: Environment;
      saveMemory(): Promise<void>;
    },
  ) {}

  /** `notified` is updated only after the hook has ended, so a hook that is interrupted runs again. */
  announce(syncStates: readonly SyncState[], notified: Memory["notified"]): void {
    const now = new Map<string, string>();
    for (const syncState of syncStates) {
      const { taskId, project, runId, state, trouble, pr } = syncState;
      const question = state === "stopped" || state === "delivered" ? syncState.question : null;
      const fields = {
        task_id: taskId,
        project,
        run_id: runId,
        state,
        reason: question?.reason,
        pr_url: pr?.url,
        trouble,
      };
      now.set(taskId, JSON.stringify(fields));
      if (this.seen.get(taskId) !== now.get(taskId))
        this.log[trouble ? "warn" : "info"](
          { event: "story", ...fields, summary: question?.summary },
          `${taskId} is ${state}`,
        );
      if (question && !question.isExpected && notified[taskId] !== question.key)
        void this.sendNotification(syncState, question, notified);
    }
    for (const taskId of this.seen.keys())
      if (!now.has(taskId)) this.log.info({ event: "story", task_id: taskId, state: "over" }, `${taskId} is over`);
    for (const taskId of Object.keys(notified)) if (!now.has(taskId)) delete notified[taskId];
    this.seen = now;
  }

  private async sendNotification(
    syncState: SyncState,
    { key, reason, summary, actions, retry }: Question,
    notified: Memory["notified"],
  ): Promise<void> {
    const { home, config, hostFile, env, saveMemory } = this.hook;
    const { taskId, tracker, gates, title, project, route, runId, pr } = syncState;
    if (this.sending.has(key)) return;
    this.sending.add(key);
    const notice = {
      gate_id: gates.human,
      story_id: taskId,
      story_title: title,
      project,
      route,
      reason,
      summary,
      run_id: runId,
      github_ref: pr?.url ?? findStoryUrl(tracker) ?? null,
      actions,
    };
    // A watcher tells the channels itself, under a key of its own.
    if (retry !== "watch") await queueMessage(home, key, toChatMessage(notice), hostFile, env);
    // The worker sends the notification itself for a run that stops while no daemon is running.
    const wasSent = await exists(getNoticeFile(home, key));
    const cause = wasSent ? undefined : await notify(notice, config, env);
    notified[taskId] = key;
    await saveMemory().catch(() => {});
    if (cause) this.log.warn({ event: "notify_failed", task_id: taskId, cause }, "on_needs_human failed");
    else if (config.on_needs_human && !wasSent)
      this.log.info({ event: "notified", task_id: taskId, reason }, "on_needs_human was run");
    this.sending.delete(key);
  }
}
