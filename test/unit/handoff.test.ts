import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { handoffSchema, parseHandoff } from "../../src/run/rules/handoff/parse.js";
import { findReviewProblems } from "../../src/run/rules/handoff/validate.js";
import { applyResponses, applyReview, filterBlocking } from "../../src/run/rules/ledger.js";
import { LGTM, MAP, plan, review, SEED } from "../support/records.js";

const CLEAN = `## Status: FINDINGS
## Summary
No upper bound.
## Findings
- finding_id: f-001
  severity: major
  status: out-of-scope
  files: ["src/retry.ts:41", "app/[id].ts"]
  rationale: It spins: for ever.
  deferral_reason: Older than this change.
- finding_id:
  severity: minor
  rationale: A typo.
## Criteria map
- id: AC-1
  criterion: gives up
  evidence: src/retry.ts:retry
  test: none: not written yet
  verdict: unmet
`;
const parsed = (text) => parseHandoff(text).handoff;

test("reads the status, the summary, the findings and the criteria map", () => {
  expect(parseHandoff(CLEAN)).toMatchObject({
    problems: [],
    handoff: {
      status: "FINDINGS",
      summary: "No upper bound.",
      findings: [
        {
          id: "f-001",
          severity: "major",
          status: "out-of-scope",
          files: ["src/retry.ts:41", "app/[id].ts"],
          rationale: "It spins: for ever.",
          deferralReason: "Older than this change.",
        },
        { id: "", severity: "minor", status: null, rationale: "A typo." },
      ],
      criteria: [{ id: "AC-1", evidence: "src/retry.ts:retry", test: "none: not written yet", verdict: "unmet" }],
    },
  });
});

const STYLES = {
  CRLF: (text) => text.replaceAll("\n", "\r\n"),
  "a fence around it all": (text) => `Here is my review.\n\n\`\`\`markdown\n${text}\`\`\`\n`,
  "a fence around the entries": (text) =>
    text.replace(/(#+ Findings\r?\n)([\s\S]*?)(#+ Criteria)/, "$1```yaml\n$2```\n$3"),
  "bold keys": (text) => text.replace(/^([- ] )(\w+):/gm, "$1**$2**:"),
  "bold keys with the colon inside": (text) => text.replace(/^([- ] )(\w+):/gm, "$1**$2:**"),
  "other case": (text) =>
    text
      .replace("Status: FINDINGS", "STATUS: Findings")
      .replace("severity: major", "Severity: MAJOR")
      .replace("AC-1", "ac1"),
  "the status on its own line": (text) => text.replace(": FINDINGS", "\n\n**FINDINGS**"),
  "deeper headings": (text) => text.replace(/^## /gm, "### "),
  "the short heading": (text) => text.replace("Criteria map", "Criteria"),
  "nested bullets": (text) => text.replace(/^ {2}(?=\w+:)/gm, "  - "),
  "star bullets and blank lines": (text) => text.replace(/^- /gm, "\n* "),
  "quoted and remarked values": (text) =>
    text
      .replace(" f-001", " `F-1`")
      .replace("out-of-scope", "out of scope (see below)")
      .replace("A typo.", '"A typo."'),
  "a folded value": (text) => text.replace(" It spins", " >\n      It spins"),
  "a key that we do not know": (text) => text.replace("  deferral_reason", "  confidence: high\n  deferral_reason"),
  "a word for a new id": (text) => text.replace(/finding_id:$/m, "finding_id: (new)"),
};

describe("a handoff as models write it reads like a clean one", () => {
  test.each([
    ...Object.entries(STYLES),
    ["an indented file", (text) => text.replace(/^/gm, "    ")],
    ["flat bullets", (text) => text.replace(/^ {2}(?=\w+:)/gm, "- ")],
    ["bold headings", (text) => text.replace("## Status:", "**Status:**").replace(/^## (.*)/gm, "**$1**")],
  ])("%s", (_, style) => {
    expect(parseHandoff(style(CLEAN))).toEqual(parseHandoff(CLEAN));
  });

  test("in any mix of those styles", () => {
    fc.assert(
      fc.property(fc.subarray(Object.values(STYLES).toReversed()), (styles) => {
        expect(parseHandoff(styles.reduce((text, style) => style(text), CLEAN))).toEqual(parseHandoff(CLEAN));
      }),
      SEED,
    );
  });
});

test("a long value may quote keys and headings without their taking effect", () => {
  const { findings, status } = parsed(
    review({ rationale: "|\n    It prints:\n    status: fixed\n    - severity: minor\n    ## Status: LGTM" }),
  );
  expect([status, findings]).toMatchObject([
    "FINDINGS",
    [{ status: "open", severity: "major", rationale: expect.stringContaining("## Status: LGTM") }],
  ]);
});

test.each([
  "## Summary\nLGTM",
  "## Status: not LGTM",
  "## Status: LGTM | FINDINGS",
  "## Status: <LGTM, or FINDINGS>",
  "## Status: LGTM\n## Status: FINDINGS",
])("%j has no status", (text) => {
  expect(parseHandoff(text)).toMatchObject({
    handoff: { status: null },
    problems: [expect.stringContaining("exactly one status")],
  });
});

test("any text parses to a well-formed handoff", () => {
  const line = fc.oneof(
    fc.constantFrom(...CLEAN.split("\n"), "```", "  rationale: >", "- constructor: x"),
    fc.string({ unit: "binary" }),
  );
  fc.assert(
    fc.property(fc.array(line), (lines) => handoffSchema.safeParse(parsed(lines.join("\n"))).success),
    SEED,
  );
});

const { panel, story } = plan();
const [correctness] = panel;
const raised = applyReview([], "correctness", 1, parsed(review({ rationale: "First." }, { severity: "minor" })));

describe("the ledger", () => {
  const summary = (ledger) => ledger.map(({ id, status }) => `${id} ${status}`);

  test("numbers each reviewer's findings, and keeps the ids across rounds", () => {
    const both = applyReview(raised, "security", 1, parsed(review({ finding_id: "S7" })));
    const later = applyReview(
      both,
      "correctness",
      2,
      parsed(review({}, { finding_id: "f-001", status: "fixed" }, { finding_id: "correctness/f-002" })),
    );
    expect(summary(later)).toEqual([
      "correctness/f-001 fixed",
      "correctness/f-002 open",
      "security/f-001 open",
      "correctness/f-003 open",
    ]);
  });

  test("LGTM closes that reviewer's findings and nobody else's", () => {
    const both = applyReview(raised, "security", 1, parsed(review({})));
    expect(summary(applyReview(both, "correctness", 2, parsed(LGTM)))).toEqual([
      "correctness/f-001 accepted",
      "correctness/f-002 accepted",
      "security/f-001 open",
    ]);
  });

  test("a finding blocks at or above its own reviewer's threshold", () => {
    const both = applyReview(raised, "security", 1, parsed(review({ severity: "minor" })));
    expect(filterBlocking(both, panel).map(({ id }) => id)).toEqual(["correctness/f-001", "security/f-001"]);
  });

  test("the coder can answer a finding, and cannot close or soften it", () => {
    const [finding] = applyResponses(
      raised,
      2,
      parsed(review({ finding_id: "f-001", status: "fixed", severity: "minor", coder_response: "Done." })),
    );
    expect(finding).toMatchObject({ status: "open", severity: "major", response: { text: "Done.", disputed: false } });
  });

  test("an answer to a bare id that two reviewers share reaches neither", () => {
    const both = applyReview(raised, "security", 1, parsed(review({})));
    expect(applyResponses(both, 2, parsed(review({ finding_id: "f-001", status: "disputed" })))).toEqual(both);
  });
});

describe("a review is invalid when", () => {
  const problems = (text, ledger = []) => findReviewProblems(parsed(text), correctness, ledger, story);
  test.each([
    ["it says FINDINGS and has none", `## Status: FINDINGS\n${MAP}`, [], /no entry under/],
    [
      "it says LGTM over a blocking finding",
      review({}).replace("FINDINGS", "LGTM"),
      [],
      /blocking finding is left open/,
    ],
    ["it passes without a criteria map", "## Status: LGTM", [], /needs an entry for AC-1/],
    ["it passes with a criterion unmet", LGTM.replace("verdict: met", "verdict: unmet"), [], /AC-1 is unmet/],
    ["it gives no reason for having no test", LGTM.replace("a.test.ts::works", "none"), [], /needs a test/],
    [
      "it defers a criterion to nothing",
      LGTM.replace("verdict: met", "verdict: deferred\n  deferred_to: new:1"),
      [],
      /needs deferred_to/,
    ],
    ["it defers a finding without a reason", review({ status: "out-of-scope" }), [], /needs a deferral_reason/],
    ["it leaves an open finding out", review({ finding_id: "f-001" }), raised, /f-002 is still open and is not listed/],
    [
      "it lists a finding twice",
      review({ finding_id: "f-001" }, { finding_id: "f-002" }, { finding_id: "f-001" }),
      raised,
      /listed twice/,
    ],
    [
      "it closes another reviewer's finding",
      review({ finding_id: "f-001" }, { finding_id: "f-002" }, { finding_id: "security/f-001", status: "fixed" }),
      raised,
      /not one of yours/,
    ],
  ])("%s", (_, text, ledger, problem) => {
    expect(problems(text, ledger)).toEqual([expect.stringMatching(problem)]);
  });

  test("but not when it blocks without a map, or passes with one", () => {
    expect([
      problems(review({}).replace(MAP, "")),
      problems(LGTM, raised),
      problems(review({ severity: "minor" })),
    ]).toEqual([[], [], []]);
  });
});
