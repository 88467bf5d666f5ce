import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { InputError, UnreachableError } from "../lib/errors.js";
import type { StoryRequest } from "../run/rules/plan.js";
import type { RunRecord } from "../run/rules/record.js";
import type { TaskDir } from "../run/store/task-dir.js";
import { createSyncState, readSyncState } from "../run/store/tracker-sync-file.js";
import { readTrackerConfig } from "../trackers/config.js";
import { withTrackedStory } from "../trackers/index.js";
import { describePosition } from "../trackers/rules/story-status.js";
import { newSyncState } from "../trackers/rules/sync-state.js";
import { answersStop, type RunCommand } from "./commands.js";
import { findHostFilePath } from "./request.js";
import { findProjectSlug } from "./source.js";

// What a command does for a story that has a tracker.

/** Claims a story before a command starts a run or answers a stop. It refuses one that is closed or claimed by another agent. */
export async function prepareTrackerSync(
  { home, env }: { home: Home; env: Environment },
  taskDir: TaskDir,
  request: StoryRequest,
  command: RunCommand | undefined,
): Promise<void> {
  const { taskId, tracker, repo, story } = request;
  const name = command?.name;
  if (!tracker || name === "abandon" || name === "pause" || name === "steer") return;
  await withTrackedStory(tracker, { repo, env }, async (tracked) => {
    const obstacle = await tracked.findObstacle();
    if (obstacle) throw new InputError(obstacle);
    if (name !== "deliver" && !(await tracked.claim()))
      throw new InputError(`Another agent has just claimed ${taskId}.`);
  }).catch((error: unknown) => {
    // The story's sync workflow waits for a tracker that is down.
    if (!(error instanceof UnreachableError)) throw error;
  });
  await taskDir.allowStart();
  const config = await readTrackerConfig({ config: findHostFilePath(request) }, env).catch(() => undefined);
  const project = (config && (await findProjectSlug(repo, config))) ?? repo;
  const pending = name && answersStop(command) ? { name, argument: command.argument } : null;
  await createSyncState(
    home,
    newSyncState({ taskId, taskDir: taskDir.path, tracker, repo, project, title: story.title, route: null, pending }),
  );
}

const PATIENCE = { ms: 60_000, troubledMs: 3000, pollMs: 100 };

/** Resolves when the tracker knows where the run has got to. If it does not answer, gives what to say about that. */
export async function waitUntilSynced(
  home: Home,
  taskId: string,
  run: RunRecord | undefined,
): Promise<string | undefined> {
  for (let waited = 0; ; waited += PATIENCE.pollMs) {
    const syncState = await readSyncState(home, taskId);
    if (!syncState || (syncState.shownAt === describePosition(run) && (run || syncState.question))) return undefined;
    if (waited >= (syncState.trouble ? PATIENCE.troubledMs : PATIENCE.ms))
      return `Its tracker has not been told yet, and will be while the service runs. ${syncState.trouble ?? ""}`.trim();
    await sleep(PATIENCE.pollMs);
  }
}
