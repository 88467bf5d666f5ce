import { createReadStream } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { secretInPatch, secretsAmong } from "../secrets.js";
import type { Git } from "./git.js";

/** The first credential that one tree adds to another, as "what, in where". */
export async function leakBetween(
  git: Git,
  [from, to]: [string, string],
  known: readonly string[],
): Promise<string | undefined> {
  const scratch = await mkdtemp(join(tmpdir(), "story-leaks-"));
  try {
    const patch = join(scratch, "patch");
    // With --text, no attribute can hide a file by calling it binary.
    const plain = ["--text", "--no-ext-diff", "--no-textconv", "--unified=0"];
    await git.run(["diff-tree", "-r", "-M", "-p", ...plain, `--output=${patch}`, from, to]);
    return await secretInPatch(createReadStream(patch, "utf8"), known);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** The first credential in the commits of a range. One that a later commit removes is still in the history. */
export async function leakIn(git: Git, range: string[], known: readonly string[]): Promise<string | undefined> {
  for (const entry of await git.fields([
    "log",
    "-z",
    "--reverse",
    "--no-show-signature",
    "--format=%H %P%n%B",
    ...range,
    "--",
  ])) {
    const [sha = "", ...parents] = entry.slice(0, entry.indexOf("\n")).trim().split(" ");
    const [inMessage] = await secretsAmong(entry, known);
    if (inMessage) return `Commit ${sha.slice(0, 10)} holds ${inMessage.kind}, in its message`;
    if (parents.length === 0) parents.push(await git.line(["hash-object", "-t", "tree", "/dev/null"]));
    // What a merge has from one of its parents is not its own doing.
    const leaks = [];
    for (const parent of parents) leaks.push(await leakBetween(git, [parent, sha], known));
    if (leaks.every(Boolean)) return `Commit ${sha.slice(0, 10)} holds ${leaks[0]}`;
  }
  return undefined;
}
