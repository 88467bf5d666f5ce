import { isUtf8 } from "node:buffer";
import type { Git } from "../git/git.js";
import { isSource, pickKeywords, withoutNewComments } from "./rules/from-fix.js";

/** One file that a fix changed, as `git diff-tree --raw` reports it. */
export interface ChangedFile {
  path: string;
  status: string;
  oldMode: string;
  newMode: string;
  oldBlob: string;
  newBlob: string;
}

interface FixTrees {
  /** The ids of three git trees: the fix's parent as it is, and the code without the fix and with it. */
  trees: { parent: string; broken: string; fixed: string };
  /** The files that differ between `broken` and `fixed`. The first is the likeliest place of the defect. */
  files: string[];
  keywords: string[];
  hasInlineTests: boolean;
}

const OLD_HUNK_RANGE = /^@@ -(\d+)(?:,(\d+))? /gm;
const NEW_HUNK_RANGE = /^@@ \S+ \+(\d+)(?:,(\d+))? @@/gm;
const INLINE_TEST = /#\[(?:\w+::)?test\b|^\s*>>> |\b(?:it|test)\(["'`]/m;

export async function readChangedFiles(git: Git, from: string, to: string): Promise<ChangedFile[]> {
  const fields = await git.fields(["diff-tree", "-r", "-z", "--no-renames", "--raw", from, to]);
  return fields.flatMap((field, index) => {
    if (index % 2 === 1) return [];
    const [oldMode = "", newMode = "", oldBlob = "", newBlob = "", status = ""] = field.slice(1).split(" ");
    return { path: fields[index + 1] ?? "", status, oldMode, newMode, oldBlob, newBlob };
  });
}

/** Writes the parent's tree with and without the fix's code. Neither version has the fix's tests, prose or comments. */
export async function writeFixTrees(
  git: Git,
  parent: string,
  fix: { subject: string; code: readonly ChangedFile[]; tests: readonly ChangedFile[] },
): Promise<FixTrees> {
  const toDeletion = (path: string) => `0 ${"0".repeat(parent.length)}\t${path}`;
  // A test that the fix had to rewrite expects the bug, so it would fail on only one of the two versions.
  const brokenEntries = [];
  for (const test of fix.tests)
    if (test.status === "D" || (test.status === "M" && /^-(?!-- a\/)/m.test(await readDiff(git, test))))
      brokenEntries.push(toDeletion(test.path));

  // A renamed file appears as one deleted and one added, and its lines must not count as new.
  const deleted = fix.code.map((file) => (file.status === "D" ? readText(git, file, file.oldBlob) : ""));
  const deletedText = (await Promise.all(deleted)).join("\n");
  const edits = [];
  for (const file of fix.code) {
    const { path, status } = file;
    const { oldText, broken, fixed } = await stripChangedComments(git, file);
    if (broken.blob !== file.oldBlob) brokenEntries.push(`${file.oldMode} ${broken.blob}\t${path}`);
    if (fixed.blob === broken.blob) continue;
    const oldLines = new Set(`${oldText}\n${deletedText}`.split("\n"));
    const newLines = fixed.text.split("\n").filter((line) => !oldLines.has(line));
    const size = status === "D" ? 0 : status === "A" && !deletedText.trim() ? 0.5 : 1 + newLines.length;
    edits.push({
      path,
      entry: status === "D" ? toDeletion(path) : `${file.newMode} ${fixed.blob}\t${path}`,
      newCode: newLines.join("\n"),
      oldCode: oldText + deletedText,
      // The defect is probably in the source file to which the fix added most, and seldom in a new file.
      likelihood: (isSource(path) ? 1e6 : 0) + size,
    });
  }

  await git.run(["read-tree", parent]);
  const fixedEntries = edits.map(({ entry }) => entry);
  const trees = {
    parent: await writeTree(git, []),
    broken: await writeTree(git, brokenEntries),
    fixed: await writeTree(git, fixedEntries),
  };
  const [main] = edits.sort((a, b) => b.likelihood - a.likelihood);
  const keywords = pickKeywords(fix.subject, main?.newCode ?? "", `${main?.path}\n${main?.oldCode}`);
  return {
    trees,
    files: edits.map(({ path }) => path),
    keywords: keywords.length > 0 ? keywords : ["regression"],
    hasInlineTests: edits.some(({ newCode }) => INLINE_TEST.test(newCode)),
  };
}

/**
 * Stores both versions of a file without the comments that only one of them has. The fix's new comments explain the
 * bug, and a comment that it removed, such as a FIXME, would come back with the defect.
 */
async function stripChangedComments(git: Git, file: ChangedFile) {
  const oldText = await readText(git, file, file.oldBlob);
  const newText = await readText(git, file, file.newBlob);
  const diff = file.status === "M" && oldText && newText ? await readDiff(git, file) : undefined;
  async function strip(text: string, blob: string, hunkRange: RegExp, otherText: string) {
    const hunks = diff ? [...diff.matchAll(hunkRange)] : [["", "1", String(text.split("\n").length)]];
    const changedLines = hunks.flatMap(([, from, count = "1"]) =>
      Array.from({ length: Number(count) }, (_, offset) => Number(from) + offset),
    );
    const stripped = withoutNewComments(file.path, text, new Set(changedLines), otherText);
    if (stripped === text) return { text, blob };
    return { text: stripped, blob: await git.line(["hash-object", "-w", "--stdin"], stripped) };
  }
  const broken = await strip(oldText, file.oldBlob, OLD_HUNK_RANGE, newText);
  const fixed = await strip(newText, file.newBlob, NEW_HUNK_RANGE, oldText);
  return { oldText, broken, fixed };
}

/** Applies `update-index` entries to the index, and returns the id of the resulting tree. */
async function writeTree(git: Git, entries: string[]): Promise<string> {
  if (entries.length > 0) await git.run(["update-index", "-z", "--index-info"], `${entries.join("\0")}\0`);
  return git.line(["write-tree"]);
}

function readDiff(git: Git, { oldBlob, newBlob }: ChangedFile): Promise<string> {
  return git.run(["diff", "--no-ext-diff", "--no-textconv", "--unified=0", oldBlob, newBlob]);
}

/** Returns "" for anything but a regular file of UTF-8 text, so that such a file is used unchanged. */
async function readText(git: Git, { newMode, status }: ChangedFile, blob: string): Promise<string> {
  if (/^0+$/.test(blob) || (status !== "D" && !newMode.startsWith("100"))) return "";
  const bytes = await git.blob(blob).catch(() => Buffer.alloc(0));
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : "";
}
