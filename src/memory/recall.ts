// Gives a run its lessons. Whatever goes wrong here, the run goes on without them.

import { setTimeout as sleep } from "node:timers/promises";
import { Checkout } from "../git/checkout.js";
import { CommitFiles } from "../git/commit-files.js";
import { listChangedFiles } from "../git/diff.js";
import type { Git } from "../git/git.js";
import { throwIfCancelled } from "../host/cancellation.js";
import { getErrorMessage } from "../lib/errors.js";
import { redact } from "../lib/secrets.js";
import { clip, plural } from "../lib/text.js";
import type { RunContext } from "../run/context.js";
import { getBehaviour } from "../run/rules/kinds/index.js";
import { findPrJob, getStartCommit, type Plan } from "../run/rules/plan.js";
import { listSteps, type RunRecord } from "../run/rules/record.js";
import type { StepOf } from "../run/rules/steps.js";
import { type Commit, findStaleLessons } from "./cited-code.js";
import { countUse, endLesson } from "./rules/changes.js";
import { listGivenLessons } from "./rules/given.js";
import { filterActive, type Lesson, toGivenLesson } from "./rules/lesson.js";
import { findMentionedPaths } from "./rules/paths.js";
import { LESSON_ROOM, measureLessons, selectLessons } from "./rules/select.js";
import { LessonStore } from "./store.js";

/** The longest that a run waits for the fleet's lessons. The exchange goes on in the background. */
const MAX_SYNC_MS = 10_000;

type Recalled = Pick<StepOf<"lessons">, "round" | "try" | "skipped" | "notices"> & { lessons: Lesson[] };

/** At a run's start: checks the lessons against its base, and records those that match its story. */
export async function recallForStory(context: RunContext): Promise<void> {
  const { host, plan, env } = context;
  if (!plan.settings.memory || !getBehaviour(plan).usesMemory) return;
  const checkout = new Checkout(plan.repo, env);
  const store = await LessonStore.of(host.home, checkout);
  const notices = await trySync(context, store);
  const start = { round: 0, try: 0, notices };
  try {
    const active = filterActive(await store.read(), Date.now());
    if (active.length === 0 && notices.length === 0) return;
    const { branch, sha } = getTrunk(plan);
    const commit = { git: checkout.git, sha, files: await CommitFiles.of(checkout.git, sha) };
    const { usable, skipped } = await checkLessons(store, active, { ...commit, branch }, plan, notices);
    const paths = [...findMentionedPaths(plan.story.text, commit.files.paths), ...(await listEarlierChanges(context))];
    const lessons = selectLessons(usable, { paths, story: plan.story.text }, LESSON_ROOM.atStart);
    await recordLessons(context, store, { ...start, lessons, skipped });
  } catch (error) {
    notices.push(`The run has no lessons: ${describeError(context, error)}`);
    await recordLessons(context, store, { ...start, lessons: [] });
  }
}

/** After a try of the coder's: records the lessons that match the files which it has changed. True if there are new ones. */
export async function recallForChange(
  context: RunContext,
  run: RunRecord,
  position: Pick<Recalled, "round" | "try">,
  tree: string,
): Promise<boolean> {
  const { host, plan, env, repo } = context;
  const steps = listSteps(run, "lessons");
  if (steps.some((step) => step.round === position.round && step.try === position.try)) return true;
  const skipped = steps[0]?.skipped;
  if (!skipped) return false;
  const given = listGivenLessons(run);
  const excluded = new Set([...skipped, ...given.map(({ id }) => id)]);
  const store = await LessonStore.of(host.home, new Checkout(plan.repo, env));
  // The code of a lesson that is newer than the run has not been looked for in its base.
  const usable = filterActive(await store.read().catch(() => []), Date.now()).filter(
    ({ id, createdAt, citations }) =>
      !excluded.has(id) && (citations.length === 0 || createdAt < Date.parse(plan.startedAt)),
  );
  const paths = await listChangedPaths(repo.git, plan.base.sha, tree);
  const lessons = selectLessons(usable, { paths }, LESSON_ROOM.inAll - measureLessons(given));
  if (lessons.length > 0) await recordLessons(context, store, { ...position, lessons, notices: [] });
  return lessons.length > 0;
}

/** Gives a notice if the lessons could not be exchanged with the fleet. */
export async function trySync(context: RunContext, store: LessonStore): Promise<string[]> {
  const syncing = store.sync(context.plan.settings.checkpointRemote, context.env).then(
    () => [],
    (error: unknown) => [
      `The lessons were not exchanged with the other hosts. ${redact(getErrorMessage(error), context.secrets)}`,
    ],
  );
  return Promise.race([
    syncing,
    sleep(MAX_SYNC_MS, ["The checkpoint remote is slow, so this host's own lessons are used."], { ref: false }),
  ]);
}

/** The newest commit that holds no unmerged work. */
function getTrunk(plan: Plan): Plan["base"] {
  return plan.trunk ?? { branch: plan.base.branch, sha: findPrJob(plan)?.baseTip ?? plan.base.sha };
}

/**
 * Leaves out the lessons whose code is not in the trunk, or whose text is in its instructions. One is ended for good
 * only if this is a later commit of the branch that it was learned on. Another branch may never have had its code.
 */
async function checkLessons(
  store: LessonStore,
  active: readonly Lesson[],
  trunk: Commit & { branch: string },
  { instructions }: Plan,
  notices: string[],
): Promise<{ usable: Lesson[]; skipped: string[] }> {
  const stale = await findStaleLessons(trunk, active);
  const commits = new Set(stale.flatMap(({ citedAt }) => (citedAt?.branch === trunk.branch ? citedAt.sha : [])));
  for (const sha of commits) if (!(await trunk.git.contains(trunk.sha, sha))) commits.delete(sha);
  const retired = stale.filter(({ citedAt }) => citedAt?.branch === trunk.branch && commits.has(citedAt.sha));
  // It loads a Markdown parser, which most commands do not need.
  const { findInInstructions } = await import("./rules/instructions.js");
  const repeated = active.filter(findInInstructions(instructions.map(({ text }) => text ?? "")));
  const moved = repeated.filter(({ proposal }) => proposal?.base === trunk.branch);
  if (retired.length + moved.length > 0)
    await store.update(() => [
      ...retired.map((lesson) => endLesson(lesson, "retired", Date.now())),
      ...moved.map((lesson) => endLesson(lesson, "moved", Date.now())),
    ]);
  if (retired.length > 0) notices.push(`Retired ${plural(retired.length, "lesson")} whose code is gone.`);
  const skipped = new Set([...stale, ...repeated].map(({ id }) => id));
  return { usable: active.filter(({ id }) => !skipped.has(id)), skipped: [...skipped] };
}

/** The files of a change that existed before the run, such as a PR's. */
async function listEarlierChanges({ plan, repo }: RunContext): Promise<string[]> {
  const start = getStartCommit(plan);
  if (start === plan.base.sha) return [];
  return listChangedPaths(repo.git, await repo.git.line(["merge-base", plan.base.sha, start]), start);
}

export async function listChangedPaths(git: Git, from: string, to: string): Promise<string[]> {
  return (await listChangedFiles(git, from, to)).flatMap((file) => (file.from ? [file.path, file.from] : file.path));
}

/** The step is recorded first, so that a repeated activity counts no use twice. A count that fails is lost. */
async function recordLessons({ host, dir, plan }: RunContext, store: LessonStore, recalled: Recalled): Promise<void> {
  const lessons = recalled.lessons.map(toGivenLesson);
  await host.record(dir, { kind: "lessons", at: new Date().toISOString(), ...recalled, lessons });
  if (lessons.length === 0) return;
  const [ids, hostName] = [new Set(lessons.map(({ id }) => id)), await host.home.hostName()];
  const count = (lesson: Lesson) => countUse(lesson, hostName, plan.settings.lessonExpiryDays, Date.now());
  await store.update((stored) => stored.filter(({ id }) => ids.has(id)).map(count)).catch(() => {});
}

function describeError({ secrets }: RunContext, error: unknown): string {
  throwIfCancelled();
  return clip(redact(getErrorMessage(error), secrets), 500);
}
