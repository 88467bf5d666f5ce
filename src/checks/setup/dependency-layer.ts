import { lstat, mkdir, realpath, rename, stat, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { z } from "zod";
import { readJsonIfWhole, toJson, unlessMissing, writeOnce } from "../../host/files.js";
import { emptyFolder, removeTree } from "../../host/trees.js";
import { isUnder } from "../../lib/file-tree.js";

/** Package managers' download caches. They are dropped, since what was installed from them is in the tree. */
const DOWNLOADS = [".npm", ".cache/pip", ".cache/uv", ".cache/pypoetry", ".cache/yarn"];

/**
 * What a setup installed: some paths in the tree, and a HOME. Each sandbox gets a copy and never the layer itself, so
 * it cannot change what the next one gets.
 */
export class DependencyLayer {
  private constructor(
    readonly path: string,
    readonly entries: readonly string[],
  ) {}

  static async find(path: string): Promise<DependencyLayer | undefined> {
    const entries = await readJsonIfWhole(join(path, "entries.json"), z.array(z.string()));
    if (entries) await utimes(path, new Date(), new Date());
    return entries && new DependencyLayer(path, entries);
  }

  /** Moves the entries of a tree, and a HOME, into a new layer. */
  static async capture(
    path: string,
    from: { tree: string; home: string },
    entries: readonly string[],
  ): Promise<DependencyLayer> {
    const draft = `${from.tree}.layer`;
    await emptyFolder(draft);
    for (const [index, entry] of entries.entries()) await rename(join(from.tree, entry), join(draft, String(index)));
    for (const name of DOWNLOADS)
      if (await isRealFolder(dirname(join(from.home, name)))) await removeTree(join(from.home, name));
    await rename(from.home, join(draft, "home"));

    await mkdir(dirname(path), { recursive: true });
    await removeTree(path);
    // Unlike a rename, `mv` crosses file systems. `entries.json` is written last, and marks the layer as complete.
    await execa("mv", [draft, path]);
    await writeOnce(join(path, "entries.json"), toJson(entries));
    return new DependencyLayer(path, entries);
  }

  /**
   * Copies the entries into a fresh tree. An entry is left out if the tree has that path, or a link on the way to it.
   * Returns whether none was.
   */
  async copyInto(tree: string): Promise<boolean> {
    const root = await realpath(tree);
    let hasEveryEntry = true;
    for (const [index, entry] of this.entries.entries()) {
      const target = join(root, entry);
      if ((await isRealFolder(dirname(target))) && !(await unlessMissing(lstat(target))))
        await copy(join(this.path, String(index)), target);
      else hasEveryEntry = false;
    }
    return hasEveryEntry;
  }

  /** Puts back what is missing from a tree that had every entry, and has lost files at or under these paths. */
  async restoreIn(tree: string, changed: readonly string[]): Promise<void> {
    const root = await realpath(tree);
    for (const [index, entry] of this.entries.entries()) {
      const target = join(root, entry);
      if (!(await isRealFolder(dirname(target)))) throw new Error(`${root} has no folder for ${entry}.`);
      if (changed.some((path) => isUnder(path, entry)) || !(await unlessMissing(lstat(target))))
        await copyMissing(join(this.path, String(index)), target);
    }
  }

  async restoreHome(home: string): Promise<void> {
    await copyMissing(join(this.path, "home"), home);
  }

  /** `home` must not exist yet. */
  async copyHome(home: string): Promise<void> {
    await mkdir(dirname(home), { recursive: true });
    await removeTree(`${home}.tmp`);
    await copy(join(this.path, "home"), `${home}.tmp`);
    await rename(`${home}.tmp`, home);
  }
}

async function isRealFolder(path: string): Promise<boolean> {
  return (await unlessMissing(realpath(path))) === path && (await stat(path)).isDirectory();
}

/** Copy-on-write where the file system has it. */
async function copy(source: string, target: string): Promise<void> {
  await execa("cp", ["-a", ...(process.platform === "linux" ? ["--reflink=auto"] : ["-c"]), source, target]);
}

/** The files that the target still has are copies with the source's times, so GNU cp passes over them. */
async function copyMissing(source: string, target: string): Promise<void> {
  await execa("cp", ["-a", "--reflink=auto", "--update", "--no-target-directory", source, target]);
}
