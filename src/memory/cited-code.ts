import type { CommitFiles } from "../git/commit-files.js";
import type { Git } from "../git/git.js";
import { isCitedCodeIn } from "./rules/citations.js";
import type { Lesson } from "./rules/lesson.js";

const MAX_FILE_BYTES = 2 * 1024 * 1024;
/** Few enough for one command line. */
const PATHS_AT_ONCE = 2000;

export interface Commit {
  git: Git;
  sha: string;
  files: CommitFiles;
}

/** Reads the lines of many files with one git command. A file that is missing, a link or very large has no entry. */
export async function readLines({ git, sha, files }: Commit, paths: readonly string[]): Promise<Map<string, string[]>> {
  const readable = [...new Set(paths)].filter((path) => {
    const entry = files.entry(path);
    return entry?.mode.startsWith("100") && entry.size > 0 && entry.size <= MAX_FILE_BYTES && !path.includes("\n");
  });
  const plain = ["--text", "--null", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules"];
  const lines = new Map<string, string[]>();
  for (let from = 0; from < readable.length; from += PATHS_AT_ONCE) {
    const output = await git
      .with({ GIT_LITERAL_PATHSPECS: "1" })
      .run(["grep", ...plain, "--basic-regexp", "-e", "^", sha, "--", ...readable.slice(from, from + PATHS_AT_ONCE)]);
    for (const row of output.split("\n").slice(0, -1)) {
      const end = row.indexOf("\0");
      const [path, line] = [row.slice(sha.length + 1, end), row.slice(end + 1)];
      if (!lines.get(path)?.push(line)) lines.set(path, [line]);
    }
  }
  return lines;
}

/** The lessons that cite code, and none of whose code is in this commit. */
export async function findStaleLessons(commit: Commit, lessons: readonly Lesson[]): Promise<Lesson[]> {
  const quoted = lessons.flatMap(({ citations }) =>
    citations.flatMap(({ path, code }) => (code.length > 0 ? path : [])),
  );
  const texts = new Map([...(await readLines(commit, quoted))].map(([path, lines]) => [path, lines.join("\n")]));
  return lessons.filter(
    ({ citations, text }) =>
      citations.length > 0 &&
      !citations.some(
        (citation) => commit.files.has(citation.path) && isCitedCodeIn(citation, text, texts.get(citation.path) ?? ""),
      ),
  );
}
