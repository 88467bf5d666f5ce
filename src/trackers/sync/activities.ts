import { basename } from "node:path";
import { resolveSettings } from "../../config/rules/resolve.js";
import { SETTINGS } from "../../config/rules/table.js";
import { saveCheckpoint } from "../../fleet/checkpoint.js";
import { rateLimitWait } from "../../forges/http.js";
import type { Environment } from "../../lib/environment.js";
import { messageOf } from "../../lib/errors.js";
import { redact, secretsIn } from "../../lib/secrets.js";
import { clip } from "../../lib/text.js";
import type { Host } from "../../run/context.js";
import { TaskDir } from "../../run/store/task-dir.js";
import { readMirror, removeMirror, writeMirror } from "../../run/store/tracker-sync-file.js";
import type { MirrorMove, TaskRef } from "../../workflows/contract.js";
import { withTracker } from "../index.js";
import { syncLab } from "../lab/sync.js";
import { type Next, Sync } from "./tracker-sync.js";

/** A claim has to be renewed, however seldom the host polls. */
const LONGEST_MS = 600_000;
const AFTER_ORDER_MS = 2000;
const AFTER_TROUBLE_MS = 15_000;

/** One look at a tracker's story. It does not fail for the tracker's sake: what goes wrong is shown, and looked at again. */
export async function syncMirror(host: Host, ref: TaskRef, first: boolean): Promise<MirrorMove> {
  const taskId = basename(ref.taskDir);
  const taskDir = new TaskDir(ref.taskDir);
  const staged = first && (await taskDir.stagedMirror());
  if (staged) await writeMirror(host.home, staged).then(() => taskDir.stageMirror(null));
  const stored = await readMirror(host.home, taskId);
  if (!stored) return { state: "over", detail: "", reached: true, ms: null, errand: null };
  const mirror = structuredClone({ ...stored, trouble: null as string | null });
  const pollMs = await pollMsOf(taskDir);
  let env: Environment = {};
  let next: Next = { do: "wait" };
  let ms = pollMs;
  let reached = true;
  try {
    env = await host.credentials.environmentOf(ref.taskId);
    const context = { host, env, first, pollMs };
    const { tracker, repo } = mirror;
    if (await hasMoved(host, taskDir, env, first)) next = { do: "end" };
    else if (tracker.kind === "lab") next = await syncLab(mirror, tracker, context);
    else
      next = await withTracker({ tracker, repo }, { env, http: host.forgeHttp }, (each) =>
        new Sync(mirror, each, context).step(),
      );
  } catch (error) {
    mirror.trouble = messageOf(error);
    ms = rateLimitWait(error) ?? Math.min(pollMs, AFTER_TROUBLE_MS);
    reached = false;
  }
  mirror.trouble &&= clip(redact(mirror.trouble, secretsIn(env)), 500);
  const shown = { state: mirror.state, detail: mirror.trouble ?? mirror.question?.reason ?? "", reached };
  if (next.do === "end") {
    await removeMirror(host.home, taskId);
    return { ...shown, ms: null, errand: null };
  }
  if (JSON.stringify(mirror) !== JSON.stringify(await readMirror(host.home, taskId)))
    await writeMirror(host.home, mirror);

  if (next.do === "story") {
    await host.credentials.copy(ref.taskId, taskId);
    const task = { taskId, taskDir: ref.taskDir, host: ref.host, mirrored: true };
    const title = clip(mirror.title, 200);
    return {
      ...shown,
      ms: next.order ? AFTER_ORDER_MS : ms,
      errand: { workflow: "story", task, title, order: next.order ?? null },
    };
  }
  if (next.do === "watch") {
    await host.credentials.copy(ref.taskId, next.id);
    const task = { taskId: next.id, taskDir: host.home.watches, host: ref.host };
    const order = next.answers ? { name: "resume", argument: { question: next.answers } } : null;
    return {
      ...shown,
      ms: order ? AFTER_ORDER_MS : ms,
      errand: { workflow: "watch", task, title: "Watches the PR", order },
    };
  }
  return { ...shown, ms: next.do === "look again" ? 1 : ms, errand: null };
}

/** A host that has been away asks the checkpoint remote before it tells the tracker anything. */
async function hasMoved(host: Host, taskDir: TaskDir, env: Environment, first: boolean): Promise<boolean> {
  const custody = await taskDir.readCustody();
  if (!custody) return false;
  const dir = first && (await taskDir.currentRun());
  return dir ? (await saveCheckpoint(host, dir, env)) !== undefined : custody.host !== (await host.home.hostName());
}

export async function endMirror(host: Host, { taskId, taskDir }: TaskRef): Promise<void> {
  // The story may have been taken up again already.
  if (!(await readMirror(host.home, basename(taskDir)))) await host.credentials.forget(taskId);
}

/** The story's own settings may be what is wrong with it. */
async function pollMsOf(taskDir: TaskDir): Promise<number> {
  const seconds = await taskDir
    .readRequest()
    .then(({ layers }) => resolveSettings(layers.filter(({ kind }) => kind === "host")).settings.pollSeconds)
    .catch(() => SETTINGS.pollSeconds.default);
  return Math.min(LONGEST_MS, Math.ceil(seconds * 1000));
}
