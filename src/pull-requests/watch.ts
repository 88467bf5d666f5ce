import { join } from "node:path";
import { resolveSettings } from "../config/rules/resolve.js";
import type { Settings } from "../config/rules/table.js";
import { readDiscussion } from "../forges/discussion.js";
import type { Forge, PullRequestDetails } from "../forges/forge.js";
import { rateLimitWait } from "../forges/http.js";
import { reachForge } from "../forges/remote.js";
import type { Discussion } from "../forges/rules/discussion.js";
import { Checkout } from "../git/checkout.js";
import { CommitFiles } from "../git/commit-files.js";
import type { Origin } from "../git/origin.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage } from "../lib/errors.js";
import { redact, secretsIn } from "../lib/secrets.js";
import { clip } from "../lib/text.js";
import { notifyOfWatch } from "../notifiers/run-notices.js";
import { projectLayer } from "../run/base-commit.js";
import type { Host } from "../run/context.js";
import { makePrJobTaskId, makeWatchId } from "../run/rules/identity.js";
import { currentStop, findDelivery, headAt } from "../run/rules/record.js";
import { redispatchAt } from "../run/rules/usage-limits.js";
import { TaskDir } from "../run/store/task-dir.js";
import type { JobRef, RunRef, TaskOutcome, TaskRef, WatchAction } from "../workflows/contract.js";
import { findOpenThreads, isApproved, markedWith, marker, ownComments } from "./rules/comment-threads.js";
import { inertBlock } from "./rules/inert.js";
import { buildOutcome, type JobEnd } from "./rules/outcome.js";
import { afterJob, afterPoll, type Dispatch, ended, newWatch, resumed, type Watch } from "./rules/watch.js";
import { changeWatch, readWatch } from "./watch-file.js";

const toPrTarget = (number: number) => ({ kind: "pr" as const, number, url: null });

/** Sets up the watch on a story's PR. Its head has been through the gate on the run's base. */
export async function beginWatch(host: Host, ref: RunRef): Promise<TaskRef | null> {
  const run = await host.runDir(ref).read();
  const { repo, story, base } = run.plan;
  const pr = findDelivery(run)?.pr;
  if (!pr) return null;
  const taskId = makeWatchId(repo, pr.number);
  const { layers } = await new TaskDir(ref.taskDir).readRequest();
  const head = headAt(run);
  const gate = { head, base: base.sha, status: "green", behind: false, mayPush: true };
  const watch = { ...newWatch({ repo, number: pr.number, url: pr.url, layers, story }), head, gate };
  await changeWatch(host.home, taskId, (known) => (known?.url === pr.url ? undefined : watch));
  await host.credentials.copy(ref.taskId, taskId);
  return { taskId, taskDir: host.home.watches, host: ref.host };
}

function resolveWatchSettings(watch: Watch): Settings {
  return watch.rules?.settings ?? resolveSettings(watch.layers).settings;
}

/** One look at the PR. It never fails: what goes wrong is shown, and looked at again. */
export async function pollPr(host: Host, ref: TaskRef, resume: boolean | string): Promise<WatchAction> {
  const stored = await readWatch(host.home, ref.taskId);
  if (!stored) return { move: "end", state: "stopped", detail: "" };
  let watch = resume === true || resume === stored.needsHuman?.id ? resumed(stored) : stored;
  let env: Environment = {};
  let waitMs: number | undefined;
  try {
    env = await host.credentials.readEnvironment(ref.taskId);
    if (!watch.running) watch = await look(host, watch, env);
  } catch (error) {
    waitMs = rateLimitWait(error);
    const cause =
      waitMs === undefined
        ? clip(redact(getErrorMessage(error), secretsIn(env)), 500)
        : "the forge's rate limit is spent";
    watch = { ...watch, detail: `The last look failed: ${cause}` };
  }
  const isAsStored = (other: Watch | undefined) => JSON.stringify(other) === JSON.stringify(stored);
  // A command may have given it other settings during the look, which is then taken again.
  if (!isAsStored(watch) && !(await changeWatch(host.home, ref.taskId, (now) => (isAsStored(now) ? watch : undefined))))
    return pollPr(host, ref, resume);
  await notifyOfWatch(host.home, ref.taskId, watch, env);
  const { state, detail, running } = watch;
  const ms = Math.ceil(Math.max(waitMs ?? 0, resolveWatchSettings(watch).pollSeconds * 1000));
  if (state === "merged" || state === "closed") return { move: "end", state, detail };
  if (!running) return { move: "wait", state, detail, ms };
  return {
    move: "dispatch",
    state,
    detail,
    ms,
    job: await ask(host, ref, watch, running),
    summary: `${running.kind} of #${watch.number}`,
  };
}

async function look(host: Host, before: Watch, env: Environment): Promise<Watch> {
  const checkout = new Checkout(before.repo, env);
  const { origin, forge } = await reachForge(checkout, env, { http: host.forgeHttp, url: before.url });
  const pr = await forge.pullRequest(before.number);
  // GitHub also answers 404 to a token that has lost its access.
  if (!pr) throw new Error("the PR is gone, or the token can no longer see it");
  if (pr.state !== "open") return { ...before, state: pr.state, detail: "" };

  const busy = await othersRun(host, before);
  if (busy) return { ...before, state: "reconciling", detail: `waiting for run ${busy}, which somebody else started` };

  const [head, base] = await Promise.all([
    forge.branchHead(pr.head.branch, "head"),
    forge.branchHead(pr.base.branch, "base"),
  ]);
  if (!head || !base) throw new Error("the PR's branch or its base is gone");
  const rules =
    before.rules?.base === base ? before.rules : { base, settings: await settingsAt(checkout, origin, before, pr) };
  const { settings } = rules;
  const [discussion, ci, mustBeUpToDate] = await Promise.all([
    readDiscussion(forge, pr.number, settings.trustedBots),
    forge.ci(head),
    settings.updateBranch === "when-required" && pr.mustBeUpToDate(),
  ]);
  const approved = isApproved(discussion);
  const seen = {
    head,
    base,
    openClaims: findOpenThreads(discussion).length,
    ciFailed: ci.failures.length > 0,
    ciUnknown: ci.unknown,
    approved,
    mustBeUpToDate,
  };
  const watch = afterPoll({ ...before, rules }, seen, settings, Date.now());
  await tellOperator(forge, watch, discussion).catch(() => {});
  return watch;
}

async function settingsAt(
  checkout: Checkout,
  origin: Origin,
  { layers }: Watch,
  { base, head }: PullRequestDetails,
): Promise<Settings> {
  const filesOn = async (remote: Origin, branch: string) =>
    CommitFiles.of(checkout.git, (await remote.fetchCommit(`refs/heads/${branch}`)) ?? "");
  return resolveSettings([
    ...layers,
    await projectLayer(await filesOn(origin.upstream, base.branch), checkout, await filesOn(origin, head.branch)),
  ]).settings;
}

/** A person's converge or merge-gate of this PR that is at work. A push of the watcher's would make it miss its lease. */
async function othersRun({ home }: Host, { repo, number }: Watch): Promise<string | undefined> {
  for (const kind of ["converge", "merge-gate"] as const) {
    const run = await (
      await new TaskDir(join(home.runs, makePrJobTaskId(repo, kind, toPrTarget(number)))).currentRun()
    )?.read();
    if (run && (!currentStop(run) || redispatchAt(run))) return run.plan.runId;
  }
  return undefined;
}

/** One comment for each time that it gives up. If it cannot be posted, the next poll tries again. */
async function tellOperator(forge: Forge, watch: Watch, discussion: Discussion): Promise<void> {
  const { needsHuman, number } = watch;
  if (!needsHuman || ownComments(discussion).some((comment) => markedWith(comment, "needs-human") === needsHuman.id))
    return;
  const login = resolveWatchSettings(watch).operatorLogin?.replace(/^@?/, "@");
  const text = [
    marker({ "needs-human": needsHuman.id }),
    `${login ? `${login} ` : ""}**story-develop has stopped working on this PR** (\`${needsHuman.reason}\`).`,
    // What the host has to say names its folders, and is for the operator alone.
    ...(needsHuman.reason === "infra"
      ? ["`story-develop watch` on its host says why."]
      : [inertBlock(needsHuman.detail, 3000)]),
    `Push to the branch, or run \`story-develop watch ${number}\`, to give it a new budget.`,
  ];
  await forge.comment(number, text.join("\n\n"));
}

/** Leaves the job what a command would. Asking again for the same dispatch finds the same run. */
async function ask(
  host: Host,
  ref: TaskRef,
  { repo, number, url, layers, story }: Watch,
  running: Dispatch,
): Promise<JobRef> {
  const { kind, source, push: publish, head } = running;
  const target = toPrTarget(number);
  const taskId = makePrJobTaskId(repo, kind, target);
  const taskDir = await TaskDir.ensure(host.home, taskId);
  await taskDir.writeJobRequest(running.ask, {
    taskId,
    repo,
    layers,
    kind,
    source,
    target,
    story,
    publish,
    watchedUrl: url,
    base: null,
    criteria: null,
    resolveOnly: false,
    expect: { repo: null, head, base: null },
  });
  await host.credentials.copy(ref.taskId, taskId);
  return { taskId, taskDir: taskDir.path, host: ref.host, ask: running.ask };
}

export async function settleJob(host: Host, ref: TaskRef, job: JobRef, outcome: TaskOutcome): Promise<void> {
  const running = (await readWatch(host.home, ref.taskId))?.running;
  if (!running || running.ask !== job.ask) return;
  const end: JobEnd =
    "runId" in outcome
      ? { run: await new TaskDir(job.taskDir).run(outcome.runId).read() }
      : "gone" in outcome
        ? { refused: "Its run directory is gone." }
        : outcome;
  await changeWatch(host.home, ref.taskId, (watch) =>
    watch?.running?.ask === running.ask
      ? afterJob(watch, buildOutcome(running.kind, end), resolveWatchSettings(watch), Date.now())
      : undefined,
  );
}

export async function endWatch(host: Host, { taskId }: TaskRef): Promise<void> {
  await changeWatch(host.home, taskId, (watch) => watch && ended(watch));
  await host.credentials.forget(taskId);
}
