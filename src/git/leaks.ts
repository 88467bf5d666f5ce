import { createReadStream } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Git } from "./git.js";
import { describeLeak, findLeaksInPatch, type Leak, takeFirst } from "./patch-secrets.js";
import { findKnownSecrets } from "./secret-scanner.js";

/** The credentials that one tree adds to another. */
export async function* findLeaksBetween(
  git: Git,
  [from, to]: [string, string],
  known: readonly string[],
): AsyncGenerator<Leak> {
  const scratch = await mkdtemp(join(tmpdir(), "story-leaks-"));
  try {
    const patch = join(scratch, "patch");
    // With --text, no attribute can hide a file by calling it binary.
    const plain = ["--text", "--no-ext-diff", "--no-textconv", "--unified=0"];
    await git.run(["diff-tree", "-r", "-M", "-p", ...plain, `--output=${patch}`, from, to]);
    yield* findLeaksInPatch(createReadStream(patch, "utf8"), known);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Describes the first credential that one tree adds to another. */
export async function describeLeakBetween(
  git: Git,
  trees: [string, string],
  known: readonly string[],
): Promise<string | undefined> {
  const leak = await takeFirst(findLeaksBetween(git, trees, known));
  return leak && describeLeak(leak);
}

/** Whether one of these commits already has the credential. If so, copying or moving it reveals nothing new. */
export async function isAlreadyIn(git: Git, commits: readonly string[], { text }: Leak): Promise<boolean> {
  // git takes each line as a pattern. All must match, since private keys of one kind share their first lines.
  const lines = text.split("\n").flatMap((line) => line.trim() || []);
  const grep = ["grep", "--quiet", "--fixed-strings", "--text", "--all-match", "-f", "-", ...commits, "--"];
  return git.run(grep, `${lines.join("\n")}\n`).then(
    () => true,
    () => false,
  );
}

/** The first credential in the commits of a range. One that a later commit removes is still in the history. */
export async function describeLeakInRange(
  git: Git,
  range: string[],
  known: readonly string[],
): Promise<string | undefined> {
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
    const [inMessage] = await findKnownSecrets(entry, known);
    if (inMessage) return `Commit ${sha.slice(0, 10)} holds ${inMessage.kind}, in its message`;
    if (parents.length === 0) parents.push(await git.line(["hash-object", "-t", "tree", "/dev/null"]));
    // A merge counts only if it adds a credential to every parent. Otherwise it took the credential from one of them.
    const leaks = [];
    for (const parent of parents) leaks.push(await describeLeakBetween(git, [parent, sha], known));
    if (leaks.every(Boolean)) return `Commit ${sha.slice(0, 10)} holds ${leaks[0]}`;
  }
  return undefined;
}
