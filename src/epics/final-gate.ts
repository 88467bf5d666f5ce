// The checks on all of an epic's stories merged together. It finds siblings that pass alone and fail together.

import { randomUUID } from "node:crypto";
import { findBase, reachRemote } from "../forges/remote.js";
import { openWritableCheckout } from "../git/checkout.js";
import { type MergedCommits, mergeCommits, type NamedCommit } from "../git/merge-commits.js";
import type { Graft } from "../git/rules/graft.js";
import { throwIfCancelled } from "../host/cancellation.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage } from "../lib/errors.js";
import { clip } from "../lib/text.js";
import { leaveJobRequest } from "../pull-requests/leave-job-request.js";
import type { JobRequest } from "../pull-requests/rules/job.js";
import { buildOutcome } from "../pull-requests/rules/outcome.js";
import { Stack } from "../pull-requests/stacks/stack.js";
import { readJobEnd } from "../pull-requests/watch.js";
import type { Host } from "../run/context.js";
import { withoutSecrets } from "../run/known-secrets.js";
import { makePrJobTaskId } from "../run/rules/identity.js";
import type { RunRecord } from "../run/rules/record.js";
import { parseTrackerText } from "../run/rules/story.js";
import type { JobRef, TaskOutcome, TaskRef } from "../workflows/contract.js";
import { withEpic } from "./activities.js";
import type { Epic, EpicGate } from "./rules/epic.js";
import type { EpicStatus } from "./rules/status.js";

type Result = Pick<EpicGate, "status" | "message"> & Partial<EpicGate>;

/** Merges the stories and asks for a merge-gate on the result. Null if the merging has settled the matter. */
export async function openEpicGate(host: Host, ref: TaskRef): Promise<JobRef | null> {
  const status = await withEpic(host, ref, async (read) => read);
  const { gateKey: key } = status;
  if (!key) return null;
  const record = (result: Result) =>
    withEpic(host, ref, ({ stored }, save) => save({ ...stored, gate: { key, runId: null, commit: null, ...result } }));
  let env: Environment = {};
  try {
    env = await host.credentials.readEnvironment(ref.taskId);
    const { trunk, sha, conflict } = await mergeStories(host, status, env);
    if (conflict) await record({ status: "conflict", message: describeConflict(conflict) });
    else if (sha === trunk) await record({ status: "merged", message: "Every story has been merged." });
    else {
      await record({ status: "running", message: "", commit: sha });
      return await leaveJobRequest(host, ref, randomUUID(), buildGateRequest(status.epic, trunk, sha));
    }
  } catch (error) {
    throwIfCancelled();
    const cause = clip(await withoutSecrets(getErrorMessage(error), env), 2000);
    await record({ status: "errored", message: `The stories could not be merged together. ${cause}` });
  }
  return null;
}

export async function closeEpicGate(host: Host, ref: TaskRef, job: JobRef, outcome: TaskOutcome): Promise<void> {
  const { status, message, run_id: runId } = buildOutcome("merge-gate", await readJobEnd(job, outcome));
  const results: Record<string, Result> = {
    green: { status: "green", message: "The checks pass on all the stories together." },
    no_checks: { status: "no_checks", message: "The stories merge cleanly. There is no check to run on them." },
    red: { status: "red", message: `The stories fail when they are merged together. ${message}` },
  };
  const result = results[status] ?? {
    status: "errored",
    message: `The stories could not be checked together. ${message}`,
  };
  await withEpic(host, ref, async ({ stored }, save) => {
    if (stored.gate) await save({ ...stored, gate: { ...stored.gate, ...result, runId } });
  });
}

/** Merges the stories that are not merged yet, as their branches stand now, into the tip of the trunk. */
async function mergeStories(
  host: Host,
  { epic, stories }: EpicStatus,
  env: Environment,
): Promise<MergedCommits & { trunk: string }> {
  const runs = stories.map(({ run }) => run as RunRecord);
  const { plan } = runs[0] as RunRecord;
  const { checkout, commonDir } = await openWritableCheckout(epic.repo, env);
  const remote = await reachRemote(checkout, env, { openPr: plan.settings.openPr, known: plan.forge });
  const trunk = await host.locks.hold(commonDir, () => findBase(checkout, remote, (plan.trunk ?? plan.base).branch));
  await remote.origin?.fillPartialClone(trunk.sha);
  const stack = new Stack(host, checkout, remote, env);
  for (const run of runs) await stack.entries.add(run);
  // Later stories come first, since they have the earlier ones, and any conflicts between those resolved.
  const branches = runs.map((run) => run.plan.branch).toReversed();
  const position = await stack.readPosition({ parents: branches, absorbed: [] });
  if (!position) throw new Error("This host has lost its record of their stack.");
  const getName = (branch: string) => stories.find(({ run }) => run?.plan.branch === branch)?.file ?? branch;
  const absorbed = [...position.open, ...position.merged].flatMap((entry) => entry.absorbed);
  const closed = position.closed.find(({ branch }) => !absorbed.includes(branch));
  if (closed)
    throw new Error(
      `The PR of ${getName(closed.branch)} was closed. Reopen it, redevelop that story or remove its file, and run the folder again.`,
    );
  const commits: NamedCommit[] = [];
  for (const entry of [...position.open, ...position.stranded]) {
    await stack.fetch(entry);
    commits.push({ sha: entry.head, name: getName(entry.branch) });
  }
  return { trunk: trunk.sha, ...(await mergeInAnyOrder(stack, trunk.sha, commits, await stack.listGrafts(branches))) };
}

/** A commit that conflicts is tried once more after the others, one of which may hold the resolution. */
async function mergeInAnyOrder(
  { checkout, env }: Stack,
  start: string,
  commits: readonly NamedCommit[],
  grafts: readonly Graft[],
): Promise<MergedCommits> {
  const deferred = new Set<string>();
  let merged: MergedCommits = { sha: start };
  let left = commits;
  for (;;) {
    merged = await mergeCommits(checkout, { start: merged.sha, commits: left, grafts }, env);
    const { conflict } = merged;
    if (!conflict || deferred.has(conflict.sha)) return merged;
    deferred.add(conflict.sha);
    left = [...left.slice(left.findIndex(({ sha }) => sha === conflict.sha) + 1), conflict];
  }
}

function describeConflict({ name, paths }: NonNullable<MergedCommits["conflict"]>): string {
  return (
    `${name} conflicts with the other stories or the base in ${clip(paths.join(", "), 1000)}, so they were not checked together. ` +
    "If its PR is watched, that is resolved once the others are merged."
  );
}

function buildGateRequest({ id, repo, layers, title }: Epic, base: string, head: string): JobRequest {
  return {
    taskId: makePrJobTaskId(repo, "merge-gate", { kind: "branch", name: id }),
    repo,
    layers,
    kind: "merge-gate",
    source: "gate",
    target: { kind: "range", base, head },
    story: parseTrackerText(`All of ${title}`, "", "The epic's title"),
    publish: false,
    base: null,
    criteria: null,
    resolveOnly: false,
    expect: { repo: null, head: null, base: null },
  };
}
