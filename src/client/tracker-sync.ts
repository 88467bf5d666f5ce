import { setTimeout as sleep } from "node:timers/promises";
import { readTrackerConfig } from "../config/host-file.js";
import type { Home } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { InputError, UnreachableError } from "../lib/errors.js";
import type { StoryRequest } from "../run/rules/plan.js";
import type { RunRecord } from "../run/rules/record.js";
import type { TaskDir } from "../run/store/task-dir.js";
import { createMirror, readMirror } from "../run/store/tracker-sync-file.js";
import { withSource } from "../trackers/index.js";
import { pointOf } from "../trackers/rules/story-status.js";
import { newMirror } from "../trackers/rules/sync-state.js";
import type { Order } from "./commands.js";
import { hostFileOf } from "./request.js";
import { slugOf } from "./source.js";

// What a command does for a story that has a tracker.

/** Makes ready for a command that starts a run or answers a stop. It refuses a story that is closed, or somebody else's. */
export async function takeUp(
  { home, env }: { home: Home; env: Environment },
  taskDir: TaskDir,
  request: StoryRequest,
  order: Order | undefined,
): Promise<void> {
  const { taskId, tracker, repo, story } = request;
  const name = order?.name;
  if (!tracker || name === "abandon" || name === "pause" || name === "steer") return;
  await withSource({ tracker, repo }, { env }, async (each) => {
    const obstacle = await each.obstacle();
    if (obstacle) throw new InputError(obstacle);
    if (name !== "deliver" && !(await each.hold())) throw new InputError(`Another agent has just claimed ${taskId}.`);
  }).catch((error: unknown) => {
    // The story's mirror waits that out.
    if (!(error instanceof UnreachableError)) throw error;
  });
  await taskDir.allowStart();
  const config = await readTrackerConfig({ config: hostFileOf(request) }, env).catch(() => undefined);
  const project = (config && (await slugOf(repo, config))) ?? repo;
  const pending = name && typeof order.argument.when === "number" ? { name, argument: order.argument } : null;
  await createMirror(
    home,
    newMirror({ taskId, taskDir: taskDir.path, tracker, repo, project, title: story.title, route: null, pending }),
  );
}

const PATIENCE = { ms: 60_000, troubledMs: 3000, pollMs: 100 };

/** Resolves when the tracker knows where the run has got to. If it does not answer, gives what to say about that. */
export async function untilMirrored(
  home: Home,
  taskId: string,
  run: RunRecord | undefined,
): Promise<string | undefined> {
  for (let waited = 0; ; waited += PATIENCE.pollMs) {
    const mirror = await readMirror(home, taskId);
    if (!mirror || (mirror.shownAt === pointOf(run) && (run || mirror.question))) return undefined;
    if (waited >= (mirror.trouble ? PATIENCE.troubledMs : PATIENCE.ms))
      return `Its tracker has not been told yet, and will be while the service runs. ${mirror.trouble ?? ""}`.trim();
    await sleep(PATIENCE.pollMs);
  }
}
