import { z } from "zod";
import { type PrJob, prJobSchema } from "../../../pull-requests/rules/job.js";
import { isAskedByWatcher } from "../../../pull-requests/rules/watch-decisions.js";
import { type Behaviour, DEFAULT_BEHAVIOUR } from "./behaviour.js";

/** A review, a converge or a merge-gate. */
export const prJobKind = z.object({ name: z.literal("pr-job"), job: prJobSchema });

export function describePrJob({ job }: { job: PrJob }): Behaviour {
  return {
    ...DEFAULT_BEHAVIOUR,
    label: job.kind,
    title: `${job.kind} of ${job.headRef}`,
    start: { branch: job.headRef, sha: job.head },
    prJob: job,
    mergesCommit: job.merges ? job.baseTip : null,
    needsJudge: job.kind !== "merge-gate",
    usesMemory: job.kind !== "merge-gate",
    makesCommits: job.kind !== "review",
    waitsAtStop: false,
    // A PR's watcher deals with the runs that it started.
    stopNeedsPerson: !isAskedByWatcher(job.ask),
    // It needs no checkpoints, because it is quick to repeat on another host.
    canMove: false,
  };
}
