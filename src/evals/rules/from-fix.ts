import { isTestFile } from "../../checks/rules/test-files.js";

// What keeps a case that is made from a bug fix from giving its answer away.

const PROSE = /(?:^|\/)(?:change(?:log|s)|history|news|release[-_]?notes)(?:\.txt)?$|\.(?:md|mdx|rst|adoc)$/i;
const PROSE_FOLDER = /(?:^|\/)(?:\.changeset|changelog\.d|changes|news|newsfragments|docs?)\//i;
const TEST_DATA = /(?:^|\/)(?:__)?fixtures(?:__)?\/|\.(?:feature|snap|golden)$/;

export function roleOfFile(path: string): "test" | "prose" | "code" {
  if (isTestFile(path) || TEST_DATA.test(path)) return "test";
  return PROSE.test(path) || (PROSE_FOLDER.test(path) && !isSource(path)) ? "prose" : "code";
}

export function isSource(path: string): boolean {
  return SLASHED.test(path) || /\.(?:py|rb|sh|bash|pl|sql|vue|svelte|ex|exs|lua)$/i.test(path);
}

const HASHED = /\.(?:py|rb|sh|bash|pl|r|toml|ya?ml)$/i;
const SLASHED = /\.(?:[cm]?[jt]sx?|go|rs|java|kts?|swift|scala|cs|c|h|cc|cpp|hpp|php|dart)$/i;
const DIRECTIVE =
  /^(?:#!|\/\/go:|\/\/\/ <|(?:#|\/\/|\/\*) ?(?:type:|noqa|pylint|pragma|nolint|eslint|biome-|prettier-|@ts-|\+build))/;

/** One side of a fix without the comments that the other lacks. `added` holds the numbers of its own lines. */
export function withoutNewComments(path: string, text: string, added: ReadonlySet<number>, before: string): string {
  const mark = HASHED.test(path) ? "#" : SLASHED.test(path) ? "//" : undefined;
  if (!mark) return text;
  const lines = text.split("\n");
  const kept: string[] = [];
  let open = false;
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? "";
    const bare = line.trim();
    const isInBlock: boolean = open && !line.includes("*/");
    open = isInBlock || (mark === "//" && bare.startsWith("/*") && !line.includes("*/"));
    if (isInBlock && added.has(index + 1)) continue;
    if (!added.has(index + 1) || DIRECTIVE.test(bare)) kept.push(line);
    else if (mark === "//" && bare.startsWith("/*")) {
      const end = lines.findIndex((each, at) => at >= index && each.includes("*/"));
      const isAllNew = end !== -1 && lines.slice(index, end + 1).every((_, offset) => added.has(index + offset + 1));
      if (isAllNew && lines[end]?.trim().endsWith("*/")) [index, open] = [end, false];
      else kept.push(line);
    } else if (!bare.startsWith(mark)) kept.push(withoutTrailing(line, mark, before));
  }
  return kept.join("\n");
}

/** Only where no string can be open at the mark. */
function withoutTrailing(line: string, mark: string, before: string): string {
  const at = line.lastIndexOf(` ${mark} `);
  const [code, comment] = [line.slice(0, at), line.slice(at + 1)];
  const isClosed = ['"', "'", "`"].every((quote) => code.split(quote).length % 2 === 1);
  return at > 0 && isClosed && !DIRECTIVE.test(comment) && !before.includes(comment.trim())
    ? code.trimEnd() + (line.endsWith("\r") ? "\r" : "")
    : line;
}

const COMMON = new Set(
  "about after also been before being break first last more once some such were what case const continue correct could does else false fixed fixes from func function have import into issue null only raise return self should than that their them then there this throw true undefined when where which while with without would".split(
    " ",
  ),
);

/** A first guess, for its owner to improve: the words of the fix's subject, then the names that it brought in. */
export function pickKeywords(subject: string, addedCode: string, before: string): string[] {
  const words = (text: string) =>
    (text.match(/\p{L}[\p{L}\p{N}_]{3,40}/gu) ?? []).filter((word) => !COMMON.has(word.toLowerCase()));
  // A word that the file had already would be in any finding about it.
  const isNew = (word: string) => !before.toLowerCase().includes(word.toLowerCase());
  const said = words(subject.replace(/^\w+(?:\([^)]*\))?!?:/, "")).map((word) => word.toLowerCase());
  const guesses = [...said, ...words(addedCode)].filter(isNew);
  return [...new Set(guesses.length > 0 ? guesses : words(addedCode))].slice(0, 6);
}

/** It has to fit the defect and its twin alike. */
export function neutralStory(files: readonly string[]): string {
  return [
    "# Revise existing code",
    `This change revises ${files.map((file) => `\`${file}\``).join(", ")}. It adds no feature, and is not expected to add tests.`,
    "## Acceptance criteria",
    "- The changed code does what its names, its documentation and its callers expect, for every input that can reach it\n- Nothing that worked before is broken\n",
  ].join("\n\n");
}
