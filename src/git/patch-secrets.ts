import { findKnownSecrets, maskSecrets } from "./secret-scanner.js";

/** A credential that a patch adds. */
export interface Leak {
  kind: string;
  /** With any credential in it masked. */
  path: string;
  line: number | null;
  /** The credential itself. It must never be shown. */
  text: string;
}

export const describeLeak = ({ kind, path }: Leak) => `${kind}, in ${path}`;

/** A patch is searched in overlapping pieces of this size, so that a large one is never in memory as a whole. */
const BATCH = 1024 * 1024;
const OVERLAP = 4096;

/** The credentials that a patch adds, in lines or in the name of a new file. */
export async function* findLeaksInPatch(patch: AsyncIterable<string>, known: readonly string[]): AsyncGenerator<Leak> {
  let path = "";
  let inHunk = false;
  let nextLine = 0;
  /** The lines that the current file adds, and that have not been searched yet. */
  let added = "";
  /** Where each line of `added` starts, and its number in the file. */
  let starts: [offset: number, line: number][] = [];
  async function* search(text: string, inLines: boolean): AsyncGenerator<Leak> {
    let end = 0;
    for (const { kind, from, to } of text ? await findKnownSecrets(text, known) : []) {
      if (from < end) continue;
      end = to;
      const line = (inLines && starts.findLast(([offset]) => offset <= from)?.[1]) || null;
      yield { kind, path: await maskSecrets(path, known), line, text: text.slice(from, to) };
    }
  }
  for await (const { line, continues } of splitLines(patch)) {
    if (line.startsWith("diff --git ")) {
      yield* search(added, true);
      path = readHeaderPath(line);
      added = "";
      starts = [];
      inHunk = false;
    } else if (line.startsWith("@@")) {
      inHunk = true;
      nextLine = Number(/\+(\d+)/.exec(line)?.[1]);
    } else if (!inHunk && /^(?:new file|rename to) /.test(line)) {
      if (line.startsWith("rename to ")) path = line.replace(/^rename to "?|"$/g, "");
      yield* search(path, false);
    } else if (inHunk && /^[+ ]/.test(line)) {
      if (line.startsWith("+")) {
        starts.push([added.length, nextLine]);
        added += `${line.slice(1)}\n`;
      }
      if (!continues) nextLine++;
    }
    if (added.length <= BATCH) continue;
    yield* search(added, true);
    const cut = added.length - OVERLAP;
    added = added.slice(cut);
    starts = starts
      .slice(starts.findLastIndex(([offset]) => offset <= cut))
      .map(([offset, number]) => [offset - cut, number]);
  }
  yield* search(added, true);
}

/**
 * The path in `diff --git a/PATH b/PATH`. A path can itself contain " b/", so the line is cut in half and not searched.
 * A renamed file has two different paths there, and gets its own from the `rename to` line that follows.
 */
function readHeaderPath(header: string): string {
  const paths = header.slice("diff --git ".length);
  return paths.slice(Math.ceil(paths.length / 2)).replace(/^"?b\/|"$/g, "");
}

export async function takeFirst<T>(items: AsyncIterable<T>): Promise<T | undefined> {
  for await (const item of items) return item;
  return undefined;
}

/**
 * Splits a stream into lines. A very long line comes in overlapping pieces, each starting with the line's `+` or `-`.
 */
async function* splitLines(chunks: AsyncIterable<string>): AsyncIterable<{ line: string; continues: boolean }> {
  let rest = "";
  for await (const chunk of chunks) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) yield { line, continues: false };
    if (rest.length > BATCH) {
      yield { line: rest, continues: true };
      rest = rest[0] + rest.slice(-OVERLAP);
    }
  }
  yield { line: rest, continues: false };
}
