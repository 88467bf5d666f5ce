import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { approvalsSchema, withAddendum } from "../../brief-review/rules/brief.js";
import type { Mapping } from "../../lib/mapping.js";
import { findCurrentStop, type RunRecord } from "../../run/rules/record.js";
import { listDeferrals } from "../rules/deferrals.js";
import type { Lithos } from "./client.js";
import type { Task } from "./rules/task.js";
import { buildRunMetadata, buildStopNotes, type Note } from "./rules/text.js";

// No Lithos call takes an idempotency key, so each write here first checks whether it has been made already.

/** Writes a run's addendum, deferred findings, `develop_*` metadata and result to its task. */
export async function reportRun(lithos: Lithos, task: Task, run: RunRecord): Promise<void> {
  await appendAddendum(lithos, task, run);
  const deferred = findCurrentStop(run) ? await spawnDeferrals(lithos, task, run) : [];
  await setMetadata(lithos, task, {
    ...buildRunMetadata(run),
    ...(deferred.length > 0 && { develop_deferred_tasks: deferred }),
  });
  await postNotes(lithos, task.id, buildStopNotes(run));
}

export async function setMetadata(lithos: Lithos, { id, metadata: now }: Task, wanted: Mapping): Promise<void> {
  const changed = Object.entries(wanted).filter(([key, value]) => !isDeepStrictEqual(now[key] ?? null, value));
  if (changed.length > 0) await lithos.write("task_update", { task_id: id, metadata: Object.fromEntries(changed) });
}

export async function postNotes(lithos: Lithos, taskId: string, notes: readonly Note[]): Promise<void> {
  if (notes.length === 0) return;
  const listed = z.object({ findings: z.array(z.object({ summary: z.string() })) });
  const { findings } = await lithos.read("finding_list", { task_id: taskId }, listed);
  for (const { key, text } of notes) {
    const mark = `\n(story-develop ${key})`;
    if (!findings.some(({ summary }) => summary.endsWith(mark)))
      await lithos.write("finding_post", { task_id: taskId, summary: text + mark });
  }
}

/** Appends the addendum and records that in the metadata. One call does both, so that a crash cannot separate them. */
async function appendAddendum(lithos: Lithos, { id, description, metadata }: Task, { plan }: RunRecord): Promise<void> {
  const { addendum, runId, base, startedAt } = plan;
  const earlier = approvalsSchema.parse(metadata.brief_review);
  if (addendum === null || earlier.some((each) => each.run_id === runId && each.base_sha === base.sha)) return;
  await lithos.write("task_update", {
    task_id: id,
    // A runner may have appended it itself.
    ...(!description.includes(addendum) && { description: withAddendum(description, addendum) }),
    metadata: { brief_review: [...earlier, { run_id: runId, base_sha: base.sha, drafted_at: startedAt }] },
  });
}

async function spawnDeferrals(lithos: Lithos, story: Task, run: RunRecord): Promise<string[]> {
  const deferrals = listDeferrals(run);
  if (deferrals.length === 0) return [];
  const { runId } = run.plan;
  const listed = await lithos.tasks("task_list", { metadata_match: { deferred_from_task: story.id } });
  const spawned: Pick<Task, "id" | "metadata">[] = listed.toReversed();
  for (const { key, finding, title, description } of deferrals) {
    const metadata = {
      deferred_from_task: story.id,
      deferred_from_run: runId,
      deferred_finding: finding,
      deferred_key: key,
    };
    const isSameFinding = (other: Mapping) =>
      other.deferred_key === key || (other.deferred_from_run === runId && other.deferred_finding === finding);
    if (spawned.some((task) => isSameFinding(task.metadata))) continue;
    // With the story's tags, the daemon would develop the new task without anybody asking for that.
    const wanted = {
      source_task_id: story.id,
      title,
      description,
      metadata,
      inherit_tags: false,
      inherit_context: false,
    };
    spawned.push({ id: (await lithos.write("task_spawn", wanted)).task_id ?? "", metadata });
  }
  return spawned.map(({ id }) => id);
}
