import { parseAndSearch } from "../../src/syntax/parser.js";
import { findGrammar } from "../../src/syntax/rules/search.js";

/** A commit's files, in memory. They are parsed in this process, so that the unit tests need no build. */
export const treeOf = (files) => ({
  paths: Object.keys(files),
  has: (path) => path in files,
  text: async (path) => files[path],
  async search(path, rules) {
    const grammar = findGrammar(path);
    return grammar && path in files ? parseAndSearch({ grammar, text: files[path], rules }) : undefined;
  },
});

/** A change to those files. `null` deletes one, and `{ from, text }` renames one. */
export function changeOf(base, edits) {
  const head = { ...base };
  const files = Object.entries(edits).map(([path, edit]) => {
    delete head[edit?.from ?? path];
    if (edit !== null) head[path] = edit.from ? (edit.text ?? base[edit.from]) : edit;
    return { path, from: edit?.from ?? null };
  });
  return { base: treeOf(base), head: treeOf(head), files };
}
