import { findBase, reachRemote } from "../forges/remote.js";
import { openWritableCheckout } from "../git/checkout.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { type Planned, readRules } from "../planning/project-rules.js";
import type { Host } from "../run/context.js";
import { makeBranchName, makeRunId } from "../run/rules/identity.js";
import type { StoryRequest } from "../run/rules/plan.js";
import { listChangedPaths } from "./recall.js";
import { getState, type Lesson, toGivenLesson } from "./rules/lesson.js";
import type { KnownLesson, Material } from "./rules/material.js";
import { findMentionedPaths } from "./rules/paths.js";
import { selectLessons } from "./rules/select.js";
import { LessonStore } from "./store.js";

const MAX_COST_USD = 5;
/** The characters of known lessons that the librarian is shown. */
const KNOWN_ROOM = { active: 12_000, forgotten: 4000 };

/** Plans the librarian's run. It reads the trunk, or a merged PR's head if the trunk does not have that yet. */
export async function planLibrarian(
  host: Host,
  { taskId, repo, story, layers }: StoryRequest,
  material: Material,
  ordinal: number,
  env: Environment,
): Promise<Planned> {
  const { pr, mergeCommit } = material;
  const { checkout, commonDir } = await openWritableCheckout(repo, env);
  const remote = await reachRemote(checkout, env, { openPr: false });
  const { branch, sha: tip } = await host.locks.hold(commonDir, () => findBase(checkout, remote, material.trunk));
  const isElsewhere = mergeCommit !== null && !(await checkout.git.contains(tip, mergeCommit));
  const base = { branch, sha: isElsewhere ? pr.head : tip };
  for (const sha of new Set([tip, base.sha])) await remote.origin?.fillPartialClone(sha);
  const { rules, gate } = await readRules(
    checkout,
    base.sha,
    { layers, kind: "librarian", trunk: { branch, sha: tip } },
    env,
  );
  if (!rules.settings.memory) throw new InputError("Memory is turned off, by develop_memory or --no-memory.");
  if (rules.lfs) await remote.origin?.fetchLfs(base.sha);

  const store = await LessonStore.of(host.home, checkout);
  await store.sync(rules.settings.checkpointRemote, env).catch(() => {});
  const changed = mergeCommit
    ? await listChangedPaths(checkout.git, `${mergeCommit}^`, mergeCommit).catch(() => [])
    : [];
  const runId = makeRunId(taskId, ordinal);
  const plan: Planned["plan"] = {
    ...rules,
    kind: { name: "librarian", material, known: listKnown(await store.read(), material, changed) },
    taskId,
    runId,
    ordinal,
    story,
    base,
    branch: makeBranchName("", "lessons", runId),
    forge: null,
    settings: {
      ...rules.settings,
      openPr: false,
      maxCostUsd: Math.min(rules.settings.maxCostUsd ?? Infinity, MAX_COST_USD),
      // The PR's page has what strangers wrote, so the librarian must not reach it.
      network: "allowlist",
      networkAllow: [],
    },
  };
  return { plan, gate };
}

function listKnown(lessons: readonly Lesson[], { sources }: Material, changed: readonly string[]): KnownLesson[] {
  const text = sources.map((source) => source.text).join("\n");
  const paths = [...changed, ...sources.flatMap((source) => source.paths), ...findMentionedPaths(text, changed)];
  return (["active", "forgotten"] as const).flatMap((state) =>
    selectLessons(
      lessons.filter((lesson) => getState(lesson, Date.now()) === state),
      { paths, story: text },
      KNOWN_ROOM[state],
    ).map((lesson) => ({ ...toGivenLesson(lesson), isForgotten: state === "forgotten" })),
  );
}
