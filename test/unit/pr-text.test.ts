import fc from "fast-check";
import { fromMarkdown } from "mdast-util-from-markdown";
import { expect, test } from "vitest";
import { escapeLine } from "../../src/pull-requests/rules/inert.js";
import { buildCommitMessage, buildPrBody, buildPrTitle, MAX_BODY } from "../../src/pull-requests/rules/text.js";
import { commit, LGTM, plan, record, review, round, SEED, turn } from "../support/records.js";

test.each([
  ["Closes #12", "Closes ＃12"],
  ["fixes: acme/app#3, GH-4 and !5", "fixes: acme/app＃3, GH＃4 and ＃5"],
  ["Resolves https://github.com/a/b/issues/7", "Resolves https://github.com/a/b/issues/＃7"],
  ["Ask @octocat about <b>`x`</b> [a](b)", "Ask ＠octocat about ＜b>'x'＜/b> [a] (b)"],
  ["WIP: ship it [skip ci]", "(WIP) ship it (skip ci)"],
  ["One\nCo-authored-by: x\x1b[31m\u202E", "One Co-authored-by: x"],
  ["Support C# and a < b", "Support C# and a < b"],
])("%j is inert in a title", (text, inert) => {
  expect(escapeLine(text, 90)).toBe(inert);
});

test("a title is cut at 90 characters, and a commit message follows its template", () => {
  const long = plan({ develop_commit_message: "{title} [{run_id}]" }, { story: `# ${"😀".repeat(60)} x` });
  expect(buildPrTitle(long)).toBe(`${"😀".repeat(44)}…`);
  expect(buildCommitMessage(long, 1)).toBe(`${buildPrTitle(long)} [0123abcd]`);
  expect(buildCommitMessage(plan({}, { story: "# Use {round} $&" }), 2)).toBe("story-develop r2: Use {round} $&");
});

test("whatever a story or a handoff says stays inside a fence, and closes nothing even outside one", () => {
  const piece = fc.constantFrom(
    "FOREIGN",
    "```",
    "````````````````````",
    "~~~",
    "\n",
    "\r",
    " ",
    "@x",
    "Closes",
    "fixes:",
    "#1",
    "a/b#2",
    "<b>",
    "<!--",
    "-->",
    "\x1b",
    "\u202E",
    "|",
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 40 }), (pieces) => {
      const text = `FOREIGN ${pieces.join("")}`;
      const steps = round(1, {
        correctness: LGTM.replace("Fine.", text).replace("a.ts", text),
        security: review({ rationale: text, files: text }),
      });
      const body = buildPrBody(
        record(plan({}, { story: `# T\n\n${text}\n\n## Acceptance criteria\n- ${text}` }), steps),
        "approved",
      );
      const outsideFences = fromMarkdown(body).children.filter(({ type }) => type !== "code");
      expect(JSON.stringify(outsideFences)).not.toMatch(/FOREIGN|@x|<b>/);
      expect(JSON.stringify(outsideFences)).toContain("Checks");
      expect(body).not.toMatch(/\b(?:Closes|fixes)\b:?\s*(?:a\/b)?#\d/);
    }),
    SEED,
  );
});

test("a body fits the forge's limit and keeps every section, however much there is to say", () => {
  const story = `# T\n\n${"story ".repeat(20_000)}\n\n## Acceptance criteria\n${`- ${"`".repeat(500)}c\n`.repeat(200)}`;
  const many = review(...Array.from({ length: 400 }, () => ({ rationale: "why ".repeat(500) })));
  const body = buildPrBody(
    record(plan({}, { story, prTemplate: "template ".repeat(9000) }), round(1, { correctness: many })),
    "max_rounds",
  );
  expect(body.length).toBeLessThanOrEqual(MAX_BODY);
  expect(body.length).toBeGreaterThan(MAX_BODY * 0.95);
  expect(body).toMatch(
    /Not approved[\s\S]*story story[\s\S]*cut to fit[\s\S]*AC-1[\s\S]*Fine\.[\s\S]*Open findings \(400\)[\s\S]*\| test \|[\s\S]*template/,
  );
});

test("results from before the last commit are not shown as that commit's", () => {
  const paused = record(plan(), round(1), turn(2, "coder", LGTM), commit(2));
  expect(
    [record(plan(), round(1)), paused].map((run) => buildPrBody(run, "interrupted").includes("has not been checked")),
  ).toEqual([false, true]);
});
