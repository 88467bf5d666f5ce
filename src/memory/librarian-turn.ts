import { Checkout } from "../git/checkout.js";
import { findKnownSecrets } from "../git/secret-scanner.js";
import { clip, fence, hasWords, plural } from "../lib/text.js";
import type { Host, RunContext } from "../run/context.js";
import { runEnded } from "../run/endings.js";
import type { LibrarianKind } from "../run/rules/kinds/librarian.js";
import { listTurns } from "../run/rules/record.js";
import { listWorkspaceMounts } from "../run/sandbox-jobs.js";
import { render } from "../turns/prompts/render.js";
import { buildTurnView } from "../turns/prompts/views.js";
import { reviewTree } from "../turns/reviewer-turn.js";
import { takeTurn } from "../turns/take-turn.js";
import type { RunRef, TurnProgress } from "../workflows/contract.js";
import { readLines } from "./cited-code.js";
import { trySync } from "./recall.js";
import { learnLesson, makeLessonId, type NewLesson } from "./rules/changes.js";
import { pickCitedLines } from "./rules/citations.js";
import { MAX_NEW_LESSONS, parseLessons } from "./rules/handoff.js";
import { type Citation, MAX_LESSON_CHARS, OPERATOR } from "./rules/lesson.js";
import { LIBRARIAN, LIBRARIAN_ROUND, makeSourceId, type Source } from "./rules/material.js";
import { formatLesson } from "./rules/select.js";
import { listIdentifiers } from "./rules/words.js";
import { LessonStore } from "./store.js";

const SOURCE_NAMES: Record<Source["kind"], string> = {
  comment: "a maintainer's comment",
  commit: "a commit that a maintainer added",
  finding: "a reviewer's finding that was fixed",
  check: "a check that failed more than once",
};

/** One read-only turn that distils lessons from an ended PR. The orchestrator verifies them, and writes the store. */
export async function librarianTurn(host: Host, ref: RunRef): Promise<TurnProgress> {
  const context = await host.openRunContext(ref);
  const { kind, settings } = context.plan;
  if (kind.name !== "librarian") throw new Error(`Run ${ref.runId} has no librarian.`);
  const turn = await takeTurn(context, LIBRARIAN_ROUND, {
    name: LIBRARIAN,
    timeoutSeconds: settings.reviewerTimeout,
    services: [],
    workspace: async () =>
      listWorkspaceMounts(context, await reviewTree(context, LIBRARIAN_ROUND), { writable: false }),
    brief: async (run, attempt) => ({
      prompt: render(LIBRARIAN, {
        ...buildTurnView(run, LIBRARIAN, LIBRARIAN_ROUND, attempt),
        ...buildMaterialView(kind),
      }),
      context: {},
    }),
    async accept(_, written, attempt) {
      if ("problem" in written) return { kind: "invalid", problems: [written.problem] };
      const { problems } = await verifyLessons(context, kind, written.text);
      // After one correction, the lessons that hold are kept and the others are dropped.
      return problems.length > 0 && attempt.problems.length === 0
        ? { kind: "invalid", problems }
        : { kind: "done", handoff: null };
    },
  });
  if (turn.wait) return turn;
  throw runEnded({ status: "unchanged", summary: await storeLessons(context, kind) });
}

function buildMaterialView({ material, known }: LibrarianKind) {
  function listKnown(isForgotten: boolean): string | false {
    const lines = known
      .filter((lesson) => lesson.isForgotten === isForgotten)
      .map(
        (lesson) => `${formatLesson(lesson)} [id ${lesson.id}${lesson.source === OPERATOR ? ", the operator's" : ""}]`,
      );
    return lines.length > 0 && fence(lines.join("\n"));
  }
  return {
    isMerged: material.pr.state === "merged",
    sources: material.sources.map(({ kind, text }, index) => ({
      id: makeSourceId(index),
      name: SOURCE_NAMES[kind],
      text: fence(text),
    })),
    known: listKnown(false),
    forgotten: listKnown(true),
    maxLessons: MAX_NEW_LESSONS,
    maxChars: MAX_LESSON_CHARS,
  };
}

/** Reads the code that each lesson cites from the commit itself. A lesson that cites what is not there is a problem. */
async function verifyLessons(
  context: RunContext,
  { material, known }: LibrarianKind,
  handoff: string,
): Promise<{ lessons: Omit<NewLesson, "id">[]; problems: string[] }> {
  const { host, plan, repo, secrets } = context;
  const { lessons: written, problems } = parseLessons(handoff, { sources: material.sources, known });
  const files = await host.readCommitFiles(context, plan.base.sha);
  const paths = written.flatMap(({ places }) => places.map(({ path }) => path));
  const texts = await readLines({ git: repo.git, sha: plan.base.sha, files }, paths);
  const lessons: Omit<NewLesson, "id">[] = [];
  for (const { places, ...lesson } of written) {
    const citations: Citation[] = [];
    for (const { path, lines } of places) {
      const all = texts.get(path) ?? [];
      // Of a file that is cited whole, the lines with the lesson's names stand for it.
      const names = listIdentifiers(lesson.text);
      const cited = lines
        ? all.slice(lines.from - 1, lines.to)
        : all.filter((line) => names.some((name) => hasWords(line, name)));
      const code = pickCitedLines(cited);
      if (!files.has(path) || (lines && code.length === 0)) {
        problems.push(
          `There is no code at ${clip(path, 200)}${lines ? `:${lines.from}` : ""}. Cite what is in /workspace.`,
        );
        continue;
      }
      const hasSecret = (await findKnownSecrets(cited.join("\n"), secrets)).length > 0;
      citations.push({ path, line: lines?.from ?? null, code: hasSecret ? [] : code });
    }
    if (citations.length > 0) lessons.push({ ...lesson, citations, citedAt: plan.base });
  }
  return { lessons, problems };
}

/** Repeating this changes nothing, since the lessons get the time of the turn. Gives the run's summary. */
async function storeLessons(context: RunContext, kind: LibrarianKind): Promise<string> {
  const { host, dir, plan, env } = context;
  const { lessons } = await verifyLessons(context, kind, (await dir.readHandoff(LIBRARIAN_ROUND, LIBRARIAN)) ?? "");
  const at = Date.parse(listTurns(await dir.read(), LIBRARIAN).at(-1)?.at ?? plan.startedAt);
  const store = await LessonStore.of(host.home, new Checkout(plan.repo, env));
  let count = 0;
  for (const lesson of lessons) {
    await store.update((stored) => {
      const changed = learnLesson(
        stored,
        { ...lesson, id: makeLessonId(store.id, lesson.text) },
        plan.settings.lessonExpiryDays,
        at,
      );
      count += Math.sign(changed.length);
      return changed;
    });
  }
  const notices = count > 0 ? await trySync(context, store) : [];
  return [`Learned ${plural(count, "lesson")} from #${kind.material.pr.number}.`, ...notices].join(" ");
}
