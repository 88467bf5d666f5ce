import { stat } from "node:fs/promises";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { resolveSettings } from "../config/rules/resolve.js";
import type { Settings } from "../config/rules/table.js";
import { readDiscussion } from "../forges/discussion.js";
import type { Forge, PullRequest } from "../forges/forge.js";
import { getRateLimitWait } from "../forges/http.js";
import { RecordedRequests } from "../forges/recorded-requests.js";
import { reachForge } from "../forges/remote.js";
import type { Discussion } from "../forges/rules/discussion.js";
import { Checkout } from "../git/checkout.js";
import { CommitFiles } from "../git/commit-files.js";
import type { Origin } from "../git/origin.js";
import { unlessMissing } from "../host/files.js";
import { digest } from "../lib/digest.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage } from "../lib/errors.js";
import { listSecrets, redact } from "../lib/secrets.js";
import { clip } from "../lib/text.js";
import { notifyOfWatch } from "../notifiers/run-notices.js";
import { readProjectLayer } from "../run/base-commit.js";
import type { Host } from "../run/context.js";
import { makePrJobTaskId, makeWatchId } from "../run/rules/identity.js";
import { findCurrentStop } from "../run/rules/record.js";
import { findRedispatchTime } from "../run/rules/usage-limits.js";
import { TaskDir } from "../run/store/task-dir.js";
import type { PrReading, TaskRef } from "../workflows/contract.js";
import { stopWaitingForChange, wakeOnChange } from "./idle-watches.js";
import { buildMarker, findOpenThreads, isApproved, listOwnComments, readMarkerField } from "./rules/comment-threads.js";
import { quoteBlock } from "./rules/inert.js";
import type { Watch } from "./rules/watch.js";
import { isWaitingForHuman, PARENT_CLOSED } from "./rules/watch-decisions.js";
import { keepInOrder } from "./stacks/keep-in-order.js";
import { Stack } from "./stacks/stack.js";
import { readWatch, writeWatchRequest } from "./watch-file.js";

/** Cached by base commit, because reading a project's settings takes two fetches and they change only with the base. */
const settingsByBase = new LRUCache<string, Settings>({ max: 1000 });

/**
 * Polls a watched PR once, and notifies the operator if the watcher has given up. A failed read is returned, not thrown.
 */
export async function readWatchedPr(host: Host, ref: TaskRef): Promise<PrReading> {
  const { taskId } = ref;
  stopWaitingForChange(host, taskId);
  const watch = await readWatch(host.home, taskId);
  if (!watch) return { kind: "over", state: "stopped" };
  let env: Environment = {};
  let reading: PrReading;
  try {
    env = await host.credentials.readEnvironment(taskId);
    reading = await readAndKeepLooking(host, ref, watch, env);
  } catch (error) {
    const waitMs = getRateLimitWait(error);
    const cause =
      waitMs === undefined
        ? clip(redact(getErrorMessage(error), listSecrets(env)), 500)
        : "the forge's rate limit is spent";
    reading = { kind: "failed", cause, waitMs: Math.max(Math.ceil(waitMs ?? 0), getPollMs(watch)) };
  }
  // A person may have pushed, or merged or closed the PR, during the job after which the watcher gave up.
  const isSettled =
    reading.kind === "over" || (reading.kind === "open" && !isWaitingForHuman(watch, reading.seen.head));
  if (!isSettled) await notifyOfWatch(host.home, taskId, watch, env);
  return reading;
}

/** The poll interval is a host setting, so it can be read without the project's settings. */
export function getPollMs({ layers }: Watch): number {
  return Math.ceil(resolveSettings(layers).settings.pollSeconds * 1000);
}

/** If the poll only read, and found an open PR, the worker goes on looking for changes by itself. */
async function readAndKeepLooking(host: Host, ref: TaskRef, watch: Watch, env: Environment): Promise<PrReading> {
  const requests = new RecordedRequests(host.forgeHttp);
  const localState = await readLocalState(host, watch);
  const reading = await readPr(host, ref, watch, { env, requests });
  if (reading.kind !== "open" || watch.needsHuman || !requests.canRepeat || !host.wake) return reading;
  const hasChanged = async () => (await readLocalState(host, watch)) !== localState || requests.hasAnyAnswerChanged();
  return { ...reading, idleMs: wakeOnChange(host, ref.taskId, reading.waitMs, hasChanged) };
}

/** What a poll depends on besides the forge's answers: the stacks' entries, and other people's jobs on the PR. */
async function readLocalState(host: Host, watch: Watch): Promise<string> {
  return digest([(await unlessMissing(stat(host.home.stacks)))?.mtimeMs, await findOtherRun(host, watch)]);
}

async function readPr(
  host: Host,
  ref: TaskRef,
  watch: Watch,
  { env, requests }: { env: Environment; requests: RecordedRequests },
): Promise<PrReading> {
  const checkout = new Checkout(watch.repo, env);
  const { origin, forge } = await reachForge(checkout, env, { http: requests, url: watch.url });
  const read = await forge.pullRequest(watch.number);
  // GitHub also answers 404 to a token that has lost its access.
  if (!read) throw new Error("the PR is gone, or the token can no longer see it");
  const waitMs = getPollMs(watch);
  const stacked = await keepInOrder(new Stack(host, checkout, { origin, forge }, env), read, watch.resumes);
  if (stacked?.kind === "replaced")
    return { kind: "over", state: "merged", successor: await requestSuccessor(host, ref, watch, stacked.pr) };
  if (stacked?.kind === "held") {
    const { settings } = resolveSettings(watch.layers);
    await postNeedsHuman(forge, watch, settings, await readDiscussion(forge, watch.number, [])).catch(() => {});
    return { ...stacked, waitMs };
  }
  const pr = stacked?.pr ?? read;
  if (pr.state !== "open") return { kind: "over", state: pr.state };

  const runId = await findOtherRun(host, watch);
  if (runId) return { kind: "busy", runId, waitMs };

  const [head, base] = await Promise.all([
    forge.branchHead(pr.head.branch, "head"),
    forge.branchHead(pr.base.branch, "base"),
  ]);
  if (!head || !base) throw new Error("the PR's branch or its base is gone");
  const key = digest([watch.repo, watch.url, watch.layers, watch.resumes, base]);
  const settings =
    settingsByBase.get(key) ??
    (await readSettings(checkout, origin, watch, {
      base: stacked?.entry.trunk ?? pr.base.branch,
      head: pr.head.branch,
    }));
  settingsByBase.set(key, settings);
  const [discussion, ci, mustBeUpToDate] = await Promise.all([
    readDiscussion(forge, pr.number, settings.trustedBots),
    forge.ci(head, pr.number),
    settings.updateBranch === "when-required" && (stacked?.mustBeUpToDate || pr.mustBeUpToDate()),
  ]);
  if (isWaitingForHuman(watch, head)) await postNeedsHuman(forge, watch, settings, discussion).catch(() => {});
  const seen = {
    head,
    base,
    openClaims: findOpenThreads(discussion).length,
    ciFailed: ci.failures.length > 0,
    ciUnknown: ci.unknown,
    approved: isApproved(discussion),
    mustBeUpToDate,
    ...(stacked?.conflict && {
      parentsConflict: { range: stacked.conflict, stack: { trunk: stacked.entry.trunk, epicId: stacked.entry.epicId } },
    }),
  };
  const { answerComments, fixFailures, mergeGate, remediationBudget, resolveConflicts, updateBranch } = settings;
  return {
    kind: "open",
    seen,
    settings: { answerComments, fixFailures, mergeGate, remediationBudget, resolveConflicts, updateBranch },
    waitMs,
  };
}

/** Writes the request to watch the PR that has taken this one's place. */
async function requestSuccessor(
  host: Host,
  ref: TaskRef,
  { repo, layers, story }: Watch,
  { number, url }: Pick<PullRequest, "number" | "url">,
): Promise<TaskRef> {
  const taskId = makeWatchId(repo, number);
  await writeWatchRequest(host.home, taskId, { repo, number, url, layers, story, gate: null });
  await host.credentials.copy(ref.taskId, taskId);
  return { ...ref, taskId };
}

async function readSettings(
  checkout: Checkout,
  origin: Origin,
  { layers }: Watch,
  { base, head }: { base: string; head: string },
): Promise<Settings> {
  const readBranchFiles = async (remote: Origin, branch: string) =>
    CommitFiles.of(checkout.git, (await remote.fetchCommit(`refs/heads/${branch}`)) ?? "");
  return resolveSettings([
    ...layers,
    await readProjectLayer(await readBranchFiles(origin.upstream, base), checkout, await readBranchFiles(origin, head)),
  ]).settings;
}

/**
 * Finds a running converge or merge-gate that someone else started on this PR. If the watcher pushed, that run's own
 * push would be rejected.
 */
async function findOtherRun({ home }: Host, { repo, number }: Watch): Promise<string | undefined> {
  for (const kind of ["converge", "merge-gate"] as const) {
    const taskId = makePrJobTaskId(repo, kind, { kind: "pr", number, url: null });
    const runDir = await new TaskDir(join(home.runs, taskId)).currentRun();
    const run = await runDir?.read();
    if (run && (!findCurrentStop(run) || findRedispatchTime(run))) return run.plan.runId;
  }
  return undefined;
}

/** Comments on the PR once each time the watcher gives up. If posting fails, the next poll tries again. */
async function postNeedsHuman(forge: Forge, watch: Watch, settings: Settings, discussion: Discussion): Promise<void> {
  const { needsHuman, number } = watch;
  if (
    !needsHuman ||
    listOwnComments(discussion).some((comment) => readMarkerField(comment, "needs-human") === needsHuman.id)
  )
    return;
  const login = settings.operatorLogin?.replace(/^@?/, "@");
  const text = [
    buildMarker({ "needs-human": needsHuman.id }),
    `${login ? `${login} ` : ""}**story-develop has stopped working on this PR** (\`${needsHuman.reason}\`).`,
    // An infrastructure error can name the host's folders, so only the operator may see it.
    ...(needsHuman.reason === "infra"
      ? ["`story-develop watch` on its host says why."]
      : [quoteBlock(needsHuman.detail, 3000)]),
    needsHuman.reason === PARENT_CLOSED
      ? `Reopen that PR, or run \`story-develop watch ${number}\` to go on with its change as part of this one.`
      : `Push to the branch, or run \`story-develop watch ${number}\`, to give it a new budget.`,
  ];
  await forge.comment(number, text.join("\n\n"));
}
