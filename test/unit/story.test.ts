import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decodeText } from "../../src/host/decode-text.js";
import { InputError } from "../../src/lib/errors.js";
import { digestStory, makeBranchName, makeRunId, makeTaskId } from "../../src/run/rules/identity.js";
import { MAX_STORY_BYTES, parseStory, withCriteria } from "../../src/run/rules/story.js";
import { SEED } from "../support/records.js";

const CLEAN =
  "---\ndevelop_max_rounds: 3\n---\n# Café “hours”\n\nShow them.\n\n## Acceptance criteria\n\n- Opens at `9`\n- Closes at 5\n";
const read = (saved) => parseStory(decodeText(Buffer.from(saved), "story.md"), "story.md");
const gist = ({ text, ...rest }) => rest;
const criteriaOf = (text) => read(text).criteria.map((criterion) => criterion.text);

test("a story has a title, a description, numbered criteria and metadata", () => {
  expect(gist(read(CLEAN))).toEqual({
    title: "Café “hours”",
    description: "Show them.",
    criteria: [
      { id: "AC-1", text: "Opens at `9`" },
      { id: "AC-2", text: "Closes at 5" },
    ],
    metadata: { develop_max_rounds: 3 },
  });
});

describe("a story as people save it reads like a clean one", () => {
  const heading = (text) => CLEAN.replace("## Acceptance criteria", text);
  const bullets = (first, second = first) =>
    CLEAN.replace("- Opens", `${first}Opens`).replace("- Closes", `${second}Closes`);
  test.each(
    Object.entries({
      "a BOM": `\uFEFF${CLEAN}`,
      CRLF: CLEAN.replaceAll("\n", "\r\n"),
      "CR alone": CLEAN.replaceAll("\n", "\r"),
      "UTF-16 LE": Buffer.from(`\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`, "utf16le"),
      "UTF-16 BE": Buffer.from(`\uFEFF${CLEAN}`, "utf16le").swap16(),
      "Windows-1252": Buffer.from(CLEAN.replace("“", "\x93").replace("”", "\x94"), "latin1"),
      "blank lines first, and trailing spaces": `\n\n${CLEAN.replaceAll("\n", "  \n")}`,
      "no blank lines": CLEAN.replaceAll("\n\n", "\n"),
      "a second-level title": CLEAN.replace("# Café", "## Café"),
      "a title without its space": CLEAN.replace("# Café", "#Café"),
      "an underlined title": CLEAN.replace("# Café “hours”", "Café “hours”\n====="),
      "capitals and a colon": heading("## ACCEPTANCE CRITERIA:"),
      "another level": heading("### Acceptance Criteria"),
      "the top level": heading("# Acceptance criteria"),
      "a number, an emoji and a hyphen": heading("## 2. ✅ Acceptance-criteria ##"),
      "no space after the hashes": heading("##Acceptance criteria"),
      "a no-break space": heading("##\u00A0Acceptance\u00A0criteria"),
      "a bold line": heading("**Acceptance criteria:**"),
      "a plain label": heading("Acceptance Criteria:").replaceAll("\n\n", "\n"),
      "an underlined heading": heading("Acceptance criteria\n---"),
      checkboxes: bullets("- [ ] ", "- [x] "),
      "bare checkboxes": bullets("[ ] "),
      numbers: bullets("1. ", "2. "),
      "numbers with brackets": bullets("1) ", "2) "),
      letters: bullets("a) ", "b) "),
      "mixed bullets": bullets("* ", "+ "),
      "word-processor bullets": bullets("•\t"),
      "an indented list": bullets("    - "),
      "its own ids": bullets("- AC-1: ", "- AC-2: "),
      "a loose list": bullets("- ", "\n- "),
      "plain lines": bullets(""),
    }),
  )("%s", (_, saved) => {
    expect(gist(read(saved))).toEqual(gist(read(CLEAN)));
  });
});

test("UTF-16 without its BOM is refused, and not misread", () => {
  expect(() => read(Buffer.from(CLEAN, "utf16le"))).toThrow("Save it as UTF-8");
});

test("a criterion keeps its wrapped lines and sub-items, and the list ends at the next heading", () => {
  const text =
    "# T\n## Acceptance criteria\nAll of these:\n- one\n  and more\n  - detail\n### Errors\n- two\n## Notes\n- not one";
  expect(criteriaOf(text)).toEqual(["one\n  and more\n  - detail", "two"]);
  expect(read(text).description).toContain("- not one");
});

test("a list under a bare label ends at the next label", () => {
  expect(criteriaOf("# T\n\nAcceptance criteria:\n- one\n\nOut of scope:\n- not one")).toEqual(["one"]);
});

test.each([
  ["several sections", "## Acceptance criteria (API)\n- a\n## Design\n- no\n## Acceptance criteria (UI)\n- b"],
  ["a subsection that is out of scope", "## Acceptance criteria\n- a\n- b\n### Out of scope\n- no"],
  ["a label that is out of scope", "## Acceptance criteria\n- a\n- b\n\n**Non-goals:**\n- no"],
  ["a quoted list", "## Acceptance criteria\n> - a\n> - b"],
  ["a table", "## Acceptance criteria\n| # | Criterion |\n|---|---|\n| 1 | a |\n| 2 | b |"],
  ["numbers without a space", "## Acceptance criteria\n1.a\n2.b"],
  ["a template's comment", "## Acceptance criteria\n<!--\n- an example\n-->\n- a\n- b\n- [ ]"],
])("the criteria are found, and nothing else, with %s", (_, text) => {
  expect(criteriaOf(`# T\n${text}`)).toEqual(["a", "b"]);
});

test("a story of nothing but deep quotes or open comments is still read", () => {
  for (const filler of ["> ", "<!--", "*a_ ", "\r"]) expect(read(`# T\n${filler.repeat(50_000)}x`).title).toBe("T");
});

test("headings in a code block are text", () => {
  expect(criteriaOf("# T\n```md\n## Acceptance criteria\n- quoted\n```\n## Acceptance criteria\n- real")).toEqual([
    "real",
  ]);
});

test("criteria may be frontmatter, and without any the story itself is the criterion", () => {
  expect(criteriaOf("---\nacceptance_criteria: |\n  - one\n  - two\n---\n# T")).toEqual(["one", "two"]);
  expect(read("Fix the login page.\nIt is slow.")).toMatchObject({
    title: "Fix the login page.",
    criteria: [{ id: "AC-1" }],
  });
});

test("a rule at the top is not frontmatter, and a title may mention criteria", () => {
  expect(read("---\n\n# Acceptance criteria editor\n\nText\n\n## Acceptance criteria\n- one")).toMatchObject({
    title: "Acceptance criteria editor",
    criteria: [{ text: "one" }],
  });
});

test.each([
  ["", /is empty/],
  ["---\na: 1\n---\n<!-- fill in -->\n#\n", /is empty/],
  ["---\ndevelop_max_rounds: 2\n# Title", /never closed/],
  ["---\na: [\n---\n# Title", /frontmatter of story.md is not valid YAML/],
  [`# T\n## Acceptance criteria\n${"- x\n".repeat(201)}`, /201 acceptance criteria and the limit is 200/],
  ["é".repeat(MAX_STORY_BYTES / 2 + 1), /at most 256 KB/],
])("refuses bad story %#", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("any text is a story with a title and a criterion, or is refused as input", () => {
  const line = fc.constantFrom(
    "# T",
    "---",
    "a: b",
    "## Acceptance criteria",
    "- x",
    "  - y",
    "```",
    "",
    "1.",
    "<!--",
    "text",
    "===",
    "#",
  );
  fc.assert(
    fc.property(fc.array(line), (lines) => {
      try {
        const { title, criteria } = read(lines.join("\n"));
        return title !== "" && criteria.length > 0 && criteria.every(({ text }) => text !== "");
      } catch (error) {
        return error instanceof InputError;
      }
    }),
    SEED,
  );
});

describe("identity", () => {
  test("is the repo and the story's path", () => {
    const id = (repo, path) => makeTaskId(repo, { kind: "file", path });
    expect(id("/a", "/s/Add Login.md")).toMatch(/^add-login-[0-9a-f]{12}$/);
    expect(new Set([id("/a", "/s/x.md"), id("/a", "/s/x.md"), id("/b", "/s/x.md"), id("/a", "/t/x.md")]).size).toBe(3);
  });

  test("gives each run of a story its own branch, with a name that git accepts", () => {
    expect(makeRunId("task", 1)).not.toBe(makeRunId("task", 2));
    expect(["Café: ..@{x}.lock", "名前", "x".repeat(80)].map((title) => makeBranchName("", title, "id"))).toEqual([
      "cafe-x-lock-id",
      "task-id",
      `${"x".repeat(50)}-id`,
    ]);
  });

  test("tells an edit from a ticked box or a changed setting", () => {
    const digest = (text) => digestStory(read(text));
    expect(digest(CLEAN.replace("- Opens", "- [x] Opens").replace("rounds: 3", "rounds: 4"))).toBe(digest(CLEAN));
    expect(digest(CLEAN.replace("at 5", "at 6"))).not.toBe(digest(CLEAN));
  });
});

test("colour codes hide neither a title nor a criterion", () => {
  const list = "\x1b[32m- One\x1b[0m\n- Two";
  const story = parseStory(`\x1b[1m# Title\x1b[0m\n\n## Acceptance criteria\n${list}`, "story.md");
  const both = [{ text: "One" }, { text: "Two" }];
  expect([story, withCriteria(story, list)]).toMatchObject([{ title: "Title", criteria: both }, { criteria: both }]);
});
