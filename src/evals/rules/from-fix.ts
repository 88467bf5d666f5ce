import { isTestFile } from "../../checks/rules/test-files.js";

// Rules that stop a case made from a bug fix from revealing its defect.

const PROSE = /(?:^|\/)(?:change(?:log|s)|history|news|release[-_]?notes)(?:\.txt)?$|\.(?:md|mdx|rst|adoc)$/i;
const PROSE_FOLDER = /(?:^|\/)(?:\.changeset|changelog\.d|changes|news|newsfragments|docs?)\//i;
const TEST_DATA = /(?:^|\/)(?:__)?fixtures(?:__)?\/|\.(?:feature|snap|golden)$/;

export function classifyFile(path: string): "test" | "prose" | "code" {
  if (isTestFile(path) || TEST_DATA.test(path)) return "test";
  return PROSE.test(path) || (PROSE_FOLDER.test(path) && !isSource(path)) ? "prose" : "code";
}

export function isSource(path: string): boolean {
  return SLASH_COMMENT_FILES.test(path) || /\.(?:py|rb|sh|bash|pl|sql|vue|svelte|ex|exs|lua)$/i.test(path);
}

const HASH_COMMENT_FILES = /\.(?:py|rb|sh|bash|pl|r|toml|ya?ml)$/i;
const SLASH_COMMENT_FILES = /\.(?:[cm]?[jt]sx?|go|rs|java|kts?|swift|scala|cs|c|h|cc|cpp|hpp|php|dart)$/i;
const DIRECTIVE =
  /^(?:#!|\/\/go:|\/\/\/ <|(?:#|\/\/|\/\*) ?(?:type:|noqa|pylint|pragma|nolint|eslint|biome-|prettier-|@ts-|\+build))/;

/**
 * Removes the comments that only this version of a file has. `added` holds the numbers of the lines that only this
 * version has, and `before` is the other version. Directives such as `// eslint-disable` are kept.
 */
export function withoutNewComments(path: string, text: string, added: ReadonlySet<number>, before: string): string {
  const mark = HASH_COMMENT_FILES.test(path) ? "#" : SLASH_COMMENT_FILES.test(path) ? "//" : undefined;
  if (!mark) return text;
  const lines = text.split("\n");
  const kept: string[] = [];
  let isBlockOpen = false;
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? "";
    const trimmed = line.trim();
    const isInBlock: boolean = isBlockOpen && !line.includes("*/");
    isBlockOpen = isInBlock || (mark === "//" && trimmed.startsWith("/*") && !line.includes("*/"));
    if (isInBlock && added.has(index + 1)) continue;
    if (!added.has(index + 1) || DIRECTIVE.test(trimmed)) kept.push(line);
    else if (mark === "//" && trimmed.startsWith("/*")) {
      const end = lines.findIndex((each, at) => at >= index && each.includes("*/"));
      const isAllNew = end !== -1 && lines.slice(index, end + 1).every((_, offset) => added.has(index + offset + 1));
      if (isAllNew && lines[end]?.trim().endsWith("*/")) [index, isBlockOpen] = [end, false];
      else kept.push(line);
    } else if (!trimmed.startsWith(mark)) kept.push(withoutTrailingComment(line, mark, before));
  }
  return kept.join("\n");
}

/** Removes a new comment from the end of a line, unless the comment marker might be inside a string. */
function withoutTrailingComment(line: string, mark: string, before: string): string {
  const at = line.lastIndexOf(` ${mark} `);
  const code = line.slice(0, at);
  const comment = line.slice(at + 1);
  const isClosed = ['"', "'", "`"].every((quote) => code.split(quote).length % 2 === 1);
  return at > 0 && isClosed && !DIRECTIVE.test(comment) && !before.includes(comment.trim())
    ? code.trimEnd() + (line.endsWith("\r") ? "\r" : "")
    : line;
}

const STOP_WORDS = new Set(
  "about after also been before being break first last more once some such were what case const continue correct could does else false fixed fixes from func function have import into issue null only raise return self should than that their them then there this throw true undefined when where which while with without would".split(
    " ",
  ),
);

/** Guesses keywords for the defect: words from the fix's subject line, and then names that the fix introduced. */
export function pickKeywords(subject: string, addedCode: string, before: string): string[] {
  const words = (text: string) =>
    (text.match(/\p{L}[\p{L}\p{N}_]{3,40}/gu) ?? []).filter((word) => !STOP_WORDS.has(word.toLowerCase()));
  // A word that was already in the file could appear in any finding about it.
  const isNew = (word: string) => !before.toLowerCase().includes(word.toLowerCase());
  const subjectWords = words(subject.replace(/^\w+(?:\([^)]*\))?!?:/, "")).map((word) => word.toLowerCase());
  const guesses = [...subjectWords, ...words(addedCode)].filter(isNew);
  return [...new Set(guesses.length > 0 ? guesses : words(addedCode))].slice(0, 6);
}

/** Writes a story that fits the defective variant and the known-good one equally well. */
export function buildNeutralStory(files: readonly string[]): string {
  return [
    "# Revise existing code",
    `This change revises ${files.map((file) => `\`${file}\``).join(", ")}. It adds no feature, and is not expected to add tests.`,
    "## Acceptance criteria",
    "- The changed code does what its names, its documentation and its callers expect, for every input that can reach it\n- Nothing that worked before is broken\n",
  ].join("\n\n");
}
