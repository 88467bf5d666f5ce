import { join } from "node:path";
import fc from "fast-check";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { describe, expect, test } from "vitest";
import { loadCases } from "../../src/evals/cases.js";
import { renderPage } from "../../src/evals/eval-dir.js";
import { DEFAULT_LIMITS } from "../../src/evals/request.js";
import { parseCase } from "../../src/evals/rules/case.js";
import { compare } from "../../src/evals/rules/compare.js";
import { classifyFile, withoutNewComments } from "../../src/evals/rules/from-fix.js";
import { digestDefects, matchByKeyword, readJudgement } from "../../src/evals/rules/matching.js";
import { buildEvalReport } from "../../src/evals/rules/report.js";
import { computeRate, runExactTest } from "../../src/evals/rules/stats.js";
import { parseTomlMapping } from "../../src/lib/documents.js";
import { ROOT } from "../support/programs.js";

describe("the statistics", () => {
  // Newcombe, "Two-sided confidence intervals for the single proportion", Statistics in Medicine 17 (1998), method 3.
  test.each([
    [81, 263, 0.2553, 0.3662],
    [15, 148, 0.0624, 0.1605],
    [0, 20, 0, 0.1611],
    [1, 29, 0.0061, 0.1718],
  ])("give %i of %i its published Wilson interval", (hits, n, low, high) =>
    expect(computeRate(hits, n)).toMatchObject({ low: expect.closeTo(low, 4), high: expect.closeTo(high, 4) }),
  );

  const count = (hits, n) => ({ hits, n });
  test("give Fisher's p for the tea-tasting table, and keep each case's difficulty", () => {
    expect(runExactTest([[count(3, 4), count(1, 4)]]).p).toBeCloseTo(34 / 70, 9);
    expect(runExactTest([[count(0, 4), count(4, 4)]])).toEqual({ p: expect.closeTo(2 / 70, 9), secondIsHigher: true });
    // Pooled, these are 20 of 22 against 2 of 22.
    expect(
      runExactTest([
        [count(20, 20), count(2, 2)],
        [count(0, 2), count(0, 20)],
      ]).p,
    ).toBeCloseTo(1, 9);
  });

  test("put every rate inside its interval, and that inside 0 to 1", () =>
    fc.assert(
      fc.property(fc.nat(500), fc.nat(500), (hits, misses) => {
        const { rate, low, high } = computeRate(hits, hits + misses + 1);
        expect(low >= 0 && low <= rate && rate < high && high <= 1).toBe(true);
      }),
      { seed: 1 },
    ));
});

const ORIGINAL = `
[case]
id = "off-by-one"
description = "A case as lithos-loom writes one."
repo = "."
base = "4f1c9ab"
head_patch = "head.patch"
acceptance_criteria_file = "ac.md"
personas = ["correctness"]
profile = "standard"
tier = "floor"
ac_provenance = "replay"
artifacts_dir = "artifacts"
artifact_provenance = "captured"
[known_good]
base = "4f1c9ab"
head = "77e0c21"
artifacts_dir = "good"
[[expected]]
file = "src/a.py"
keywords = ["Boundary"]
min_severity = "critical"
mechanism = "The last item is dropped."
`;
const parsed = (toml) => parseCase("review", parseTomlMapping(toml, "case.toml"), "case.toml");

describe("a case", () => {
  test("in lithos-loom's format loads", () =>
    expect(parsed(ORIGINAL)).toMatchObject({
      case: { tier: "floor", history: true },
      known_good: { head: "77e0c21" },
    }));

  test.each([
    ['tier = "floor"', 'tier = "hard"', 'case.tier in case.toml is "hard". It must be one of floor, frontier.'],
    ['repo = "."', 'head = "abc"', "[case] needs exactly one of head and head_patch"],
    ['repo = "."', 'base_dir = "base"', "with base_dir there is no repo, so base cannot be given"],
    ["[[expected]]", "[[expect]]", "unknown key expect. Did you mean expected?"],
    ['["Boundary"]', "[]", "one keyword or more"],
  ])("with %s made %s is refused", (from, to, message) =>
    expect(() => parsed(ORIGINAL.replace(from, to))).toThrow(message),
  );

  test("ships for each language, persona and tier, with a twin and a probe", async () => {
    const load = (kind) => loadCases({ sources: [{ kind, dir: join(ROOT, "evals", kind, "cases") }], only: [] });
    const [review, triage, resolve] = await Promise.all(["review", "triage", "resolve"].map(load));
    const kinds = (pick) => new Set(review.flatMap(({ spec }) => pick(spec.case))).size;
    expect([review.length >= 30, triage.length >= 5, resolve.length >= 5]).toEqual([true, true, true]);
    expect([kinds(({ language }) => language), kinds(({ personas }) => personas), kinds(({ tier }) => tier)]).toEqual([
      3, 5, 2,
    ]);
    expect(
      review.filter(({ spec, story }) => !spec.known_good || spec.probe.length === 0 || story.criteria.length < 3),
    ).toEqual([]);
  });

  test("from a fix keeps source wherever it is, and loses a line that was added to an old comment", () => {
    expect(["src/news/feed.ts", "news/12.bugfix", "fixtures/a.json"].map(classifyFile)).toEqual([
      "code",
      "prose",
      "test",
    ]);
    expect(withoutNewComments("a.ts", "/**\n * old\n * new\n */\nrun();", new Set([3, 5]), "")).toBe(
      "/**\n * old\n */\nrun();",
    );
  });

  test("from a fix loses the fix's comments, and keeps its code, its directives and the comments that were there", () => {
    const text = [
      "// old",
      "// new",
      "/**",
      " * new",
      " */",
      'const url = "a // b"; // new',
      "// @ts-expect-error",
      'say("x // y");',
      "/* new */ run();",
    ];
    expect(
      withoutNewComments("a.ts", text.join("\n"), new Set([2, 3, 4, 5, 6, 7, 8, 9]), "// old").split("\n"),
    ).toEqual([...["// old", 'const url = "a // b";', "// @ts-expect-error", 'say("x // y");', "/* new */ run();"]]);
  });
});

const finding = (id, more = {}) => ({
  id,
  reviewer: id.split("/")[0],
  severity: "critical",
  files: ["src/a.py:3"],
  rationale: "A boundary slip.",
  blocks: true,
  ...more,
});

test("a finding matches by file and keyword, or by the judge's word", () => {
  const found = [
    finding("a/1"),
    finding("a/2", { files: ["src/data.py"] }),
    finding("a/3", { rationale: "Slow." }),
    finding("a/4", { files: ["./a.py"] }),
  ];
  expect(matchByKeyword(parsed(ORIGINAL).expected, found)).toEqual([["a/1", "a/4"]]);
  expect(readJudgement("D1: F1 is close.\n- **D1**: **F2** and `F3`\nD2: None of them.\nD2: None.", 2, found)).toEqual({
    matches: [["a/2", "a/3"], []],
    problems: [],
  });
  expect(readJudgement("D1: F9\nD2: F1 is unrelated", 3, found).problems).toHaveLength(3);
});

describe("a report", () => {
  const spec = parsed(ORIGINAL);
  const agent = (role) => ({ role, tool: "claude", model: "m", cost_usd: 1, seconds: 1 });
  function report(findingsOf, { cases = 1, k = 5, limits = {}, error = null, judgement = undefined } = {}) {
    const planned = Array.from({ length: cases }, (_, index) => ({
      id: `c${index}`,
      fingerprint: "f",
      spec,
      changes: { buggy: {}, "known-good": {} },
    }));
    const samples = planned.flatMap(({ id }, at) =>
      ["buggy", "known-good"].flatMap((variant) =>
        Array.from({ length: k }, (_, index) => ({
          case: id,
          variant,
          index,
          error,
          cost_usd: 2,
          unpriced_turns: 0,
          seconds: 2,
          judgement,
          agents: [agent("a"), agent("b")],
          findings: findingsOf({ variant, index, at }),
        })),
      ),
    );
    const plan = {
      id: "e",
      kind: "review",
      k,
      cases: planned,
      judge: judgement ?? null,
      limits: { ...DEFAULT_LIMITS, ...limits },
    };
    return buildEvalReport(plan, samples, { status: "finished", detail: null, finishedAt: "" });
  }

  test("scores each persona as if it were the panel, and fails on a twin that is blocked too often", () => {
    const findingsOf = ({ variant, index }) =>
      variant === "buggy"
        ? [finding(index < 4 ? "a/1" : "b/1")]
        : [finding("b/1", { rationale: "No.", blocks: index < 2 })];
    const { pooled, personas, exit_code } = report(findingsOf);
    const hits = ({ rates, cost_usd }) => [rates.catch.hits, rates.known_good_blocked.hits, rates.noise.hits, cost_usd];
    expect([...pooled, ...personas].map(hits)).toEqual([
      [5, 2, 5, 20],
      [4, 0, 0, 10],
      [1, 2, 5, 10],
    ]);
    expect([exit_code, report(findingsOf, { limits: { maxKnownGoodBlockRate: 0.2 } }).exit_code]).toEqual([0, 1]);
  });

  test("counts a failed judge apart, and its twin as blocked all the same", () => {
    const judgement = { of: digestDefects(spec.expected), matches: null };
    const [{ rates, crashed }] = report(({ index }) => (index < 4 ? [finding("a/1")] : []), { judgement }).pooled;
    expect([crashed, rates.false_positive.n, rates.known_good_blocked]).toMatchObject([8, 1, { hits: 4, n: 5 }]);
  });

  test("seldom calls noise a difference, and sees a real drop", () => {
    const random = xoroshiro128plus(1);
    const draw = (scale) =>
      report(
        ({ variant, at }) =>
          variant === "buggy" && (random.next() >>> 0) / 2 ** 32 < scale * (0.3 + at / 15) ? [finding("a/1")] : [],
        { cases: 10 },
      );
    const alarms = (scale) =>
      Array.from({ length: 40 }, () => compare(draw(1), draw(scale))).filter(({ dropped }) => dropped).length;
    expect([alarms(1) <= 2, alarms(0.2) >= 38]).toEqual([true, true]);
  });

  test("as a page plots its intervals, fetches nothing, and shows an agent's words as text", async () => {
    const page = await renderPage(
      report(({ index }) => (index < 4 ? [finding("a/1")] : [])),
      undefined,
    );
    expect([page.includes('x1="37.6%" x2="96.4%"'), /<script|https?:|src=|href=/.test(page)]).toEqual([true, false]);
    const crashed = report(() => [], { error: "<script>alert(1)</script>" });
    expect([crashed.exit_code, await renderPage(crashed, undefined)]).toEqual([
      1,
      expect.not.stringContaining("<script"),
    ]);
  });
});
