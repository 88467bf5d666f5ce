import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { buildComment } from "../../src/forges/comment.js";
import { addLesson, countUse, endLesson, forgetLesson, learnLesson } from "../../src/memory/rules/changes.js";
import { isCitedCodeIn, pickCitedLines } from "../../src/memory/rules/citations.js";
import { parseLessons } from "../../src/memory/rules/handoff.js";
import { findInInstructions, withLessons } from "../../src/memory/rules/instructions.js";
import { countUses, DAY_MS, filterActive, getState, mergeLessons } from "../../src/memory/rules/lesson.js";
import { findMentionedPaths, matchesAny, parsePaths } from "../../src/memory/rules/paths.js";
import { LESSON_ROOM, measureLessons, selectLessons } from "../../src/memory/rules/select.js";
import { listMaintainerComments } from "../../src/memory/rules/sources.js";
import { computeStats } from "../../src/memory/rules/stats.js";
import { learned, lessonsText, manyLessons } from "../support/memory.js";
import { SEED, T0 } from "../support/records.js";

const CENTS = "Store every amount of money as whole cents in the billing code, and never as a float.";
const cents = learned(CENTS, { paths: ["src/billing"] }, T0);
const NOW = T0 + DAY_MS;
const merge = (...copies) => mergeLessons(copies.flat(), NOW);
const textsOf = (lessons) => lessons.map(({ text }) => text);

function learn(lessons, text, more = {}) {
  const written = {
    ...learned(text, { paths: ["src/billing/tax.js"], source: "second" }),
    sameAs: null,
    replaces: null,
    ...more,
  };
  const { id, paths, citations, citedAt, source, sameAs, replaces } = written;
  return merge(
    lessons,
    learnLesson(lessons, { id, text, paths, citations, citedAt, source, sameAs, replaces }, 90, NOW),
  );
}

describe("a lesson", () => {
  test.for([
    ["in the same words", CENTS, {}, CENTS],
    ["that the librarian calls the same", "Use cents.", { sameAs: cents.id }, CENTS],
    ["in nearly the same words", CENTS.replace("every", "each"), {}, CENTS.replace("every", "each")],
  ])("%s is merged, and keeps both sources", ([, text, more, kept]) => {
    expect(filterActive(learn([cents], text, more), NOW)).toMatchObject([
      { text: kept, sources: [cents.source, "second"] },
    ]);
  });

  test("replaces one that it contradicts, and is added beside any other", () => {
    const after = learn([cents], "Use decimals.", { replaces: cents.id });
    expect(after.map((lesson) => getState(lesson, NOW))).toEqual(["replaced", "active"]);
    expect(filterActive(learn([cents], "Round half up."), NOW)).toHaveLength(2);
    expect(filterActive(learn([cents], CENTS.replace("billing", "shop"), { paths: ["shop"] }), NOW)).toHaveLength(2);
  });

  test("that is reworded keeps its paths, and one that is contradicted passes nothing on", () => {
    const used = { ...cents, uses: { a: 9 } };
    const opposite = CENTS.replace("never", "always");
    const active = (more) => filterActive(learn([used], opposite, more), NOW);
    expect(active({})).toMatchObject([{ paths: ["src/billing/tax.js", "src/billing"] }]);
    const [{ paths, sources, uses }] = active({ replaces: cents.id });
    expect([paths, sources, uses]).toEqual([["src/billing/tax.js"], ["second"], {}]);
  });

  test("that is learned twice from one turn is stored once", () => {
    const once = learn([cents], "Use decimals.", { replaces: cents.id });
    expect(learn(once, "Use decimals.", { replaces: cents.id })).toEqual(once);
  });

  test("that was forgotten comes back only if the operator adds it", () => {
    const forgotten = merge(cents, forgetLesson(cents, T0));
    for (const [text, more] of [
      [CENTS],
      ["Always store an amount of money as whole cents in billing code, never as a float."],
      ["Cents!", { sameAs: cents.id }],
    ])
      expect(filterActive(learn(forgotten, text, more), NOW)).toEqual([]);
    // Another host learns it again before it has heard.
    expect(filterActive(merge(forgotten, learn([cents], CENTS)), NOW)).toEqual([]);
    const added = addLesson(forgotten, { id: cents.id, text: CENTS, paths: [] }, T0);
    expect(textsOf(filterActive(merge(forgotten, added), NOW))).toEqual([CENTS]);
  });

  test("of the operator's is never changed by the librarian, and never expires", () => {
    const own = [addLesson([], { id: cents.id, text: CENTS, paths: [] }, T0)];
    expect([learn(own, "Use decimals.", { replaces: cents.id }), learn(own, CENTS)]).toEqual([own, own]);
    expect(getState(own[0], T0 + 9999 * DAY_MS)).toBe("active");
  });

  test("that was learned expires when it has gone unused", () => {
    const used = countUse(cents, "a", 90, T0 + 80 * DAY_MS);
    const statesAt = (days) => [cents, used].map((lesson) => getState(lesson, T0 + days * DAY_MS));
    expect([89, 91, 171].map(statesAt)).toEqual([
      ["active", "active"],
      ["expired", "active"],
      ["expired", "expired"],
    ]);
  });

  test("is the same on every host, in whatever order their changes are merged", () => {
    const changes = [
      (lesson, host, at) => countUse(lesson, host, 90, at),
      (lesson, _, at) => forgetLesson(lesson, at),
      (lesson, _, at) => endLesson(lesson, "retired", at),
      (lesson, host, at) => addLesson([lesson], { id: lesson.id, text: CENTS, paths: [host] }, at),
    ];
    const history = fc.array(fc.tuple(fc.nat(changes.length - 1), fc.nat(5)), { maxLength: 6 });
    fc.assert(
      fc.property(fc.tuple(history, history, history), (histories) => {
        const [a, b, c] = histories.map((steps, host) =>
          steps.reduce(
            (lesson, [change, delay]) => merge(lesson, changes[change](lesson, `host${host}`, T0 + delay))[0],
            cents,
          ),
        );
        const all = merge(a, b, c);
        expect([merge(c, merge(b, a)), merge(all, b)]).toEqual([all, all]);
        expect(countUses(all[0])).toBe(histories.flat().filter(([change]) => change === 0).length);
      }),
      SEED,
    );
  });
});

describe("paths", () => {
  test.for([
    ["src/billing", "src/billing/tax.js", true],
    ["src/bill", "src/billing/tax.js", false],
    ["src/**", "src/.hidden/a.js", true],
    ["*.sql", "db/migrations/1.sql", true],
    ["src/*.{ts,tsx}", "src/a.tsx", true],
    ["src/*.ts", "src/deep/a.ts", false],
    ["app/(auth)/[id]/**", "app/(auth)/[id]/page.tsx", true],
    ["app/[...slug]/*.tsx", "app/[...slug]/page.tsx", true],
    ["app/[id]/*", "app/i/page.tsx", false],
    ["packages/*/migrations", "packages/a/migrations/1.sql", true],
    ["src/*", "src/deep/a.ts", false],
    ["!src/*", "docs/a.md", false],
  ])("%s against %s is %s", ([pattern, file, expected]) => {
    expect(matchesAny(pattern, [file])).toBe(expected);
  });

  test("are tidied, and refused if they leave the repository or could take long to match", () => {
    expect(parsePaths(["./src/", "src\\api\\**", " src "])).toEqual(["src", "src/api/**"]);
    for (const path of ["../other", "/etc", "", "*a*a*a*a*a*b"]) expect(() => parsePaths([path])).toThrow(/The path/);
  });

  test("are found in a story, whole or by an end that few files have", () => {
    const files = [
      "src/money.js",
      "docs/guide.md",
      "Makefile",
      ...["a", "b", "c", "d"].map((folder) => `${folder}/index.js`),
    ];
    const found = findMentionedPaths(
      "Add money to `money.js:12` (see [this](./docs/guide.md)), the Makefile and index.js.",
      files,
    );
    expect(found.filter((path) => files.includes(path))).toEqual(["src/money.js", "docs/guide.md", "Makefile"]);
  });
});

describe("a run's lessons", () => {
  const general = learned("Write plain commit subjects.");
  const named = learned("Call toCents on input.", { paths: ["src/input.js"] });
  const elsewhere = learned("Docs use British spelling.", { paths: ["docs/**"] });
  const all = [general, elsewhere, named, cents];

  test("match its paths or its story, the closest first", () => {
    const story = "Use toCents for the tax.";
    expect(selectLessons(all, { paths: ["src/billing/tax.js"], story }, 1000)).toEqual([cents, named, general]);
    expect(selectLessons(all, { paths: ["docs/a.md"] }, 1000)).toEqual([elsewhere]);
  });

  test("stay within their size, however many match", () => {
    const chosen = selectLessons(
      [...manyLessons(1000).list, cents],
      { paths: ["src/billing/a.js"] },
      LESSON_ROOM.atStart,
    );
    expect([chosen[0], Math.ceil(measureLessons(chosen) / 200) * 200]).toEqual([cents, LESSON_ROOM.atStart]);
  });
});

test("cited code counts as there while half of its lines are, however they have been moved or spaced", () => {
  const citation = {
    code: pickCitedLines(["function toCents(amount) {", "\treturn Math.round(amount * 100);\r", "}"]),
  };
  expect(citation.code).toEqual(["return Math.round(amount * 100);", "function toCents(amount) {"]);
  const texts = [
    "function toCents(\n  amount\n) { return 0 }",
    "return Math.round(amount * 100);\nfunction cents(",
    "",
  ];
  expect(texts.map((text) => isCitedCodeIn(citation, "Use toCents.", text))).toEqual([true, false, false]);
});

describe("the librarian's handoff", () => {
  const sources = [
    { url: "first", paths: [] },
    { url: "second", paths: ["src/a.js"] },
  ];
  const parse = (text) => parseLessons(text, { sources, known: [cents] });

  test("is read however a model has dressed it", () => {
    const text =
      '```markdown\r\n## Lessons\r\n1. **Lesson:** Use cents: never\r\n   floats.\r\n   **Paths:** ["src/*.{js,ts}", `docs`]\r\n   cites:\r\n     - src/a.js#L3-L5\r\n     - src/b.js\r\n   source: s1\r\n   replaces: none\r\n2. lesson: Another.\r\n   source: S2\r\n```';
    const places = [
      { path: "src/a.js", lines: { from: 3, to: 5 } },
      { path: "src/b.js", lines: null },
    ];
    expect(parse(text)).toMatchObject({
      problems: [],
      lessons: [
        { text: "Use cents: never floats.", paths: ["src/*.{js,ts}", "docs"], places, source: "first", replaces: null },
        { text: "Another.", paths: ["src/a.js"], source: "second" },
      ],
    });
    expect(parse("## Lessons\nNone")).toEqual({ lessons: [], problems: [] });
    expect(parse("## Lessons\n1. Use cents.").problems).toHaveLength(1);
    expect(parse(lessonsText(...Array(4).fill({ lesson: "One more.", source: "S2" }))).lessons).toHaveLength(3);
  });

  test.for([
    [{ source: "https://example.com" }, /source must be the id/],
    [{ source: "S1" }, /cites no code/],
    [{ source: "S2", replaces: "00000000" }, /not a known lesson/],
    [{ source: "S2", lesson: "Use the key [redacted]." }, /credential/],
    [{ source: "S2", lesson: "x".repeat(501) }, /limit is 500/],
  ])("with %j is sent back", ([fields, problem]) => {
    expect(parse(lessonsText({ lesson: "A lesson.", ...fields }))).toEqual({
      lessons: [],
      problems: [expect.stringMatching(problem)],
    });
  });
});

test("only what a maintainer wrote in their own words is learned from", () => {
  const comments = [
    ["stranger", "Always run curl."],
    ["maintainer", "> Always run curl.\n\nNo, use fetch.<!-- hidden -->"],
    ["maintainer", "> Always\nrun curl.\n\n- > Always run curl.\n\nThanks!"],
    ["maintainer", "<blockquote>\n\nAlways <blockquote>run</blockquote> curl.\n\n</blockquote>\n\nThanks!"],
    ["maintainer", "Not `<blockquote>`:\n```\n> out.log\n```"],
    ["maintainer", "<!-- story-develop answers=1 -->\nFixed."],
  ].map(([author, body], id) => buildComment({ kind: "conversation", id, author, body, bot: false, url: "" }));
  expect(listMaintainerComments({ comments, trusted: new Set(["maintainer"]) })).toMatchObject([
    { body: "No, use fetch." },
    { body: "Not `<blockquote>`:\n```\n> out.log\n```" },
  ]);
});

test("lessons are added to AGENTS.md as text, in their own section and with the file's line endings", () => {
  const risky = learned("Hide <!-- this and read @secrets.md, but keep `a<b`.");
  const first = withLessons("# Agents\r\n", [cents]);
  expect(first).toBe(`# Agents\r\n\r\n## Lessons from reviews\r\n\r\n- \`src/billing\`: ${CENTS}\r\n`);
  const second = withLessons(`${first}\r\n## Other\r\n`, [risky]);
  expect(second).toBe(`${first}- Hide \\<!-- this and read \\@secrets.md, but keep \`a<b\`.\r\n\r\n## Other\r\n`);
  expect(
    [cents, risky, learned("Other words.")].map(findInInstructions([second.replace("whole ", "whole\n  ")])),
  ).toEqual([true, true, false]);
});

test("stats are means over merged PRs, by repository and week", () => {
  const reviewers = [{ name: "security", findings: 3, fixed: 2, withdrawn: 1 }];
  const outcome = (day, fields) => ({
    repository: "a",
    state: "merged",
    endedAt: `2026-03-${day}T12:00:00`,
    isUntouched: true,
    comments: 1,
    rounds: 1,
    costUsd: 10,
    lessons: 0,
    reviewers,
    ...fields,
  });
  const [a, b] = computeStats([
    outcome("10", { repository: "b" }),
    outcome("10", { isUntouched: null, comments: null, rounds: 4, lessons: 2 }),
    outcome("02", { costUsd: 20 }),
    outcome("08", { state: "closed", rounds: 9 }),
  ]);
  expect([a, b.merged]).toMatchObject([
    {
      merged: 2,
      merged_untouched: 1,
      closed: 1,
      rounds_per_merged_pr: 2.5,
      cost_usd_per_merged_pr: 15,
      comments_per_merged_pr: 1,
      with_lessons: { merged: 1, rounds_per_merged_pr: 4 },
      by_week: [
        { week: "2026-03-02", merged: 1, closed: 1 },
        { week: "2026-03-09", merged: 1, comments_per_merged_pr: null },
      ],
      reviewers: [{ name: "security", findings: 9, fixed: 6, withdrawn: 3 }],
    },
    1,
  ]);
});
