import { describe, expect, test } from "vitest";
import { parsePatchLines } from "../../src/lib/patch-lines.js";
import { needsPerson } from "../../src/run/rules/choices.js";
import { parseLocation } from "../../src/run/rules/cited-location.js";
import { toRunDetails } from "../../src/run/rules/details.js";
import { plan, record, review, round, stop } from "../support/records.js";

test.each([
  ["src/a.ts", "src/a.ts", undefined],
  ["./src/a.ts:12", "src/a.ts", 12],
  ["/workspace/src/a.ts:12-14", "src/a.ts", 12],
  ["src/a.ts:L12", "src/a.ts", 12],
  ["src/a.ts#L12-L14", "src/a.ts", 12],
  ["src/a.ts:12:5 (the loop)", "src/a.ts", 12],
  ["src/a.ts (line 12)", "src/a.ts", 12],
  ["src/a.ts(12,5)", "src/a.ts", 12],
  ["src/a.ts:parse", "src/a.ts", undefined],
  ["src/a.ts (new file)", "src/a.ts", undefined],
  ["app/(auth)/page.tsx:7", "app/(auth)/page.tsx", 7],
  ["C#/Copy (2).cs:7", "C#/Copy (2).cs", 7],
  ["Makefile:0", "Makefile", undefined],
])("a finding at %s is in %s, at line %s", (cited, path, line) => {
  expect(parseLocation(cited)).toEqual({ path, line });
});

test("a patch's lines are numbered on both sides, and those that look like its header are kept", () => {
  const patch = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -4,2 +7,2 @@\n same\r\n--- old\n+++ new\n\\ No newline\n";
  expect(parsePatchLines(patch)).toEqual([
    { kind: "hunk", text: "@@ -4,2 +7,2 @@" },
    { kind: "same", text: "same", before: 4, after: 7 },
    { kind: "removed", text: "-- old", before: 5 },
    { kind: "added", text: "++ new", after: 8 },
  ]);
});

describe("a run's page", () => {
  const disputes = review({ finding_id: "correctness/f-001", status: "disputed", coder_response: "It is right." });
  const rounds = [
    round(1, { correctness: review({}) }),
    round(2, { coder: disputes, correctness: review({ finding_id: "f-001", rationale: "Still wrong." }) }),
  ];

  test("tells a finding's dialogue across the rounds", () => {
    const [{ dialogue, open }] = toRunDetails(record(plan(), rounds, round(3))).findings;
    expect(dialogue.map(({ round, who, verb, text }) => `${round} ${who} ${verb}: ${text}`)).toEqual([
      "1 correctness raised it: Wrong.",
      "2 coder disputed it: It is right.",
      "2 correctness upheld it: Still wrong.",
      "3 correctness closed it as accepted: ",
    ]);
    expect(open).toBe(false);
  });

  test("asks only at a stop, with both sides of what blocks", () => {
    expect(toRunDetails(record(plan(), rounds)).asking).toBeNull();
    expect(toRunDetails(record(plan(), rounds, stop(1, 2, "disputed"))).asking).toMatchObject({
      stop: 1,
      points: [{ id: "correctness/f-001", remarks: [{ text: "Wrong." }, { who: "coder", text: "It is right." }] }],
      choices: ["resume", "deliver", "redevelop", "abandon"],
    });
  });
});

test("a stopped converge needs a person only if a person started it", () => {
  const stopped = record(plan(), round(1), stop(1, 1, "max_rounds"));
  const askedBy = (ask) =>
    needsPerson({ ...stopped, plan: { ...stopped.plan, kind: { name: "pr-job", job: { ask } } } });
  expect([needsPerson(stopped), askedBy("4f1c9ab0"), askedBy("watch-1-1")]).toEqual([true, true, false]);
});
