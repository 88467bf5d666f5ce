// A librarian's handoffs, and stores that are filled without one.
import { Checkout } from "../../src/git/checkout.js";
import { Home } from "../../src/host/home.js";
import { makeLessonId } from "../../src/memory/rules/changes.js";
import { DAY_MS, lessonSchema } from "../../src/memory/rules/lesson.js";
import { LessonStore } from "../../src/memory/store.js";
import { handoff } from "./script.js";

export function lessonsText(...lessons) {
  const entries = lessons.map((lesson) => Object.entries(lesson).map(([key, value]) => `${key}: ${value}`));
  return `## Lessons\n${entries.map((lines) => `- ${lines.join("\n  ")}\n`).join("")}`;
}

export const lessons = (...list) => handoff(lessonsText(...list));

export function learned(text, fields = {}, at = Date.now() - 1000) {
  const source = fields.source ?? "https://forge.example/acme/app/pulls/1#issuecomment-1";
  const times = { createdAt: at, learnedAt: at, expiresAt: at + 90 * DAY_MS };
  return lessonSchema.parse({
    id: makeLessonId("", text),
    text,
    paths: [],
    source,
    sources: [source],
    ...times,
    ...fields,
  });
}

export async function storeLessons(world, repo, list) {
  const store = await LessonStore.of(Home.of(world.env), new Checkout(repo, world.env));
  await store.update(() => list);
}

/** A repository's files, and a lesson that cites each one and applies to all of them. */
export function manyLessons(count) {
  const numbers = Array.from({ length: count }, (_, number) => number);
  const code = (number) => `export const limit${number} = ${number};`;
  const filler = Array.from({ length: 200 }, (_, line) => `// A line of comment, number ${line}.\n`).join("");
  return {
    files: Object.fromEntries(numbers.map((number) => [`src/part${number}.js`, `${filler}${code(number)}\n`])),
    list: numbers.map((number) =>
      learned(`Keep rule ${number} in mind when you change a limit, since its callers rely on it.`, {
        paths: ["src/**"],
        citations: [{ path: `src/part${number}.js`, line: 201, code: [code(number)] }],
      }),
    ),
  };
}
