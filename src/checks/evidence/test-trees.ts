import type { CommitFiles, TreeEntry } from "../../git/commit-files.js";
import type { Span } from "../../syntax/rules/search.js";
import { type CheckInput, listChangedPaths } from "../check.js";
import { findCodeSyntax } from "../rules/evidence/changed-source.js";
import type { ExpectationFile } from "../rules/evidence/expectations.js";
import { mayHoldTests, parseSource } from "../rules/test-cases.js";
import { holdsExpectations } from "../rules/test-files.js";

// Puts the tests of one commit together with the code of another.

type Entry = TreeEntry | { path: string };

/** The entries that replace the tests in `code` with those in `tests`. */
export async function listTestEntries(
  { context, files }: CheckInput,
  { code, tests }: { code: CommitFiles; tests: CommitFiles },
): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const path of listChangedPaths(files)) {
    if (holdsExpectations(path)) {
      entries.push(tests.entry(path) ?? { path });
      continue;
    }
    const text = await swapInlineTests(path, code, tests);
    if (text !== undefined) entries.push(await context.repo.storeFile(path, text));
  }
  return entries;
}

/** For a language that keeps tests in the file of their code. Undefined if both commits have the same ones. */
async function swapInlineTests(path: string, code: CommitFiles, tests: CommitFiles): Promise<string | undefined> {
  const [own, other] = await Promise.all([splitInlineTests(code, path), splitInlineTests(tests, path)]);
  return own && other && own.tests !== other.tests ? `${own.code}\n${other.tests}` : undefined;
}

async function splitInlineTests(tree: CommitFiles, path: string): Promise<{ code: string; tests: string } | undefined> {
  const inlineTests = findCodeSyntax(path)?.inlineTests;
  if (!inlineTests) return undefined;
  const [text, found] = await Promise.all([tree.text(path), tree.search(path, { inlineTests })]);
  if (text === undefined || !found) return undefined;
  const spans = found.inlineTests.map(
    ({ start, end, captures }): Span => ({ start: captures.FIRST?.start ?? start, end }),
  );
  return {
    code: [...spans, { start: text.length }]
      .map(({ start }, index) => text.slice(spans[index - 1]?.end ?? 0, start))
      .join(""),
    tests: spans.map(({ start, end }) => `${text.slice(start, end)}\n`).join(""),
  };
}

/** The changed files that hold tests or what they expect, before and after. */
export async function readExpectationFiles({ base, head, files }: CheckInput): Promise<ExpectationFile[]> {
  const read: ExpectationFile[] = [];
  for (const { path, from } of files) {
    const oldPath = from ?? path;
    if (![oldPath, path].some((each) => holdsExpectations(each) || mayHoldTests(each))) continue;
    const [before, after] = [await parseSource(base, oldPath), await parseSource(head, path)];
    if (!holdsExpectations(oldPath) && !holdsExpectations(path) && !before?.tests.length && !after?.tests.length)
      continue;
    read.push({
      path,
      oldPath,
      before,
      after,
      oldText: (await base.text(oldPath)) ?? "",
      newText: (await head.text(path)) ?? "",
    });
  }
  return read;
}
