import { createReadStream } from "node:fs";
import { mkdtemp, open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isUnder } from "../lib/file-tree.js";
import type { Git } from "./git.js";
import { budgetDiff, type ChangedFile } from "./rules/diff-budget.js";

export interface DiffFile extends ChangedFile {
  /** The part of its patch that fits the budget. */
  patch: string;
  complete: boolean;
}

export interface DiffRange {
  from: string;
  to: string;
  /** The commit whose attributes say which files are generated. */
  rules: string;
  regenerated: readonly string[];
}

/** The change between two commits, with as much of each patch as fits a prompt. The full patch is never in memory. */
export async function readDiff(
  repo: Git,
  { from, to, rules, regenerated }: DiffRange,
  budget?: number,
): Promise<DiffFile[]> {
  const scratch = await mkdtemp(join(tmpdir(), "story-diff-"));
  try {
    const patchFile = join(scratch, "patch");
    // git calls a file over this size binary, which bounds the length of a patch's lines.
    const git = repo.with({ GIT_INDEX_FILE: join(scratch, "index") }, ["core.bigFileThreshold=8m"]);
    const diff = ["diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv"];
    const [summary] = await Promise.all([
      git.fields([...diff, "-z", "--raw", "--numstat", from, to]),
      git.run([...diff, "-p", `--output=${patchFile}`, from, to]),
      git.run(["read-tree", rules]),
    ]);
    const changes = parseSummary(summary);
    const [sections, generated] = await Promise.all([measureSections(patchFile), findGenerated(git, changes)]);
    let next = 0;
    const files = changes.map((change) => {
      // A file that became a link, or the reverse, has two sections: its deletion and its creation.
      const count = change.status === "T" ? 2 : 1;
      const start = sections[next] ?? 0;
      next += count;
      return {
        ...change,
        start,
        patchBytes: (sections[next] ?? start) - start,
        generated: generated.has(change.path),
        regenerated: regenerated.some((prefix) => isUnder(change.path, prefix)),
      };
    });
    return await readPatches(files, budgetDiff(files, budget), patchFile);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

type Change = Pick<ChangedFile, "path" | "from" | "status" | "lines">;

/** Reads `--raw --numstat -z`: every raw entry, then a count for each in the same order. */
function parseSummary(fields: string[]): Change[] {
  const changes: Change[] = [];
  let at = 0;
  const take = () => fields[at++] ?? "";
  while (fields[at]?.startsWith(":")) {
    const status = take().split(" ")[4]?.[0] ?? "M";
    const from = status === "R" ? take() : null;
    changes.push({ status, from, path: take(), lines: null });
  }
  for (const change of changes) {
    const [added, removed] = take().split("\t");
    if (change.from !== null) at += 2;
    if (added !== "-") change.lines = { added: Number(added), removed: Number(removed) };
  }
  return changes;
}

/** The offset of each file's section in a patch, then the patch's size. */
async function measureSections(patchFile: string): Promise<number[]> {
  const header = Buffer.from("\ndiff --git ");
  const offsets = [0];
  let carried = Buffer.alloc(0);
  let size = 0;
  for await (const chunk of createReadStream(patchFile)) {
    const window = Buffer.concat([carried, chunk]);
    for (let hit = window.indexOf(header); hit !== -1; hit = window.indexOf(header, hit + 1))
      offsets.push(size - carried.length + hit + 1);
    size += chunk.length;
    carried = window.subarray(-(header.length - 1));
  }
  return [...offsets, size];
}

async function findGenerated(git: Git, changes: Change[]): Promise<Set<string>> {
  if (changes.length === 0) return new Set();
  const fields = await git.fields(
    ["check-attr", "--cached", "-z", "--stdin", "linguist-generated"],
    changes.map(({ path }) => `${path}\0`).join(""),
  );
  return new Set(fields.filter((_, index) => index % 3 === 0 && /^(?:set|true)$/.test(fields[index + 2] ?? "")));
}

async function readPatches(
  files: (ChangedFile & { start: number })[],
  granted: Map<string, number>,
  patchFile: string,
): Promise<DiffFile[]> {
  const handle = await open(patchFile);
  try {
    const result: DiffFile[] = [];
    for (const { start, ...file } of files) {
      const bytes = granted.get(file.path) ?? 0;
      const text = bytes === 0 ? "" : (await handle.read(Buffer.alloc(bytes), 0, bytes, start)).buffer.toString("utf8");
      const complete = bytes === file.patchBytes;
      result.push({ ...file, complete, patch: complete ? text : text.slice(0, text.lastIndexOf("\n") + 1) });
    }
    return result;
  } finally {
    await handle.close();
  }
}

/** The files that differ between two commits. */
export async function listChangedFiles(
  git: Git,
  from: string,
  to: string,
): Promise<Pick<ChangedFile, "path" | "from">[]> {
  return parseSummary(await git.fields(["diff-tree", "-r", "-M", "-z", "--raw", from, to])).map(
    ({ path, from: before }) => ({ path, from: before }),
  );
}

/** The numbers of the lines that a file's new version adds or changes. Changes to white space do not count. */
export async function listChangedLines(git: Git, oldBlob: string, newBlob: string): Promise<number[]> {
  const patch = await git.run([
    "diff",
    "--no-ext-diff",
    "--text",
    "--unified=0",
    "--ignore-all-space",
    oldBlob,
    newBlob,
  ]);
  return [...patch.matchAll(/^@@ -[\d,]+ \+(\d+)(?:,(\d+))? @@/gm)].flatMap(([, first, count = "1"]) =>
    Array.from({ length: Number(count) }, (_, index) => Number(first) + index),
  );
}
