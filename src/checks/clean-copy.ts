import { mkdir, readdir, stat, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { z } from "zod";
import { exists, readJson, toJson, unlessMissing } from "../host/files.js";
import { canFindChanges, recordFolder, removeChanges } from "../host/folder-changes.js";
import { removeTree } from "../host/trees.js";
import { isUnder } from "../lib/file-tree.js";
import type { RunContext } from "../run/context.js";
import type { WorkTree } from "../run/work-tree.js";
import type { DependencyLayer } from "./setup/dependency-layer.js";
import { SpareCopies } from "./spare-copies.js";

export interface CopySource {
  /** The commit or tree to copy. */
  on: string;
  layer?: DependencyLayer | undefined;
  /** Set for a reviewer, which has a HOME of its own. */
  withoutHome?: boolean;
}

/** What a copy was made from. */
const originSchema = z.object({ on: z.string(), layerPath: z.string().optional(), entries: z.array(z.string()) });
type Origin = z.infer<typeof originSchema>;

const READY = ".ready";
/** The index of about a thousand files. Fewer are written as quickly as they are examined. */
const LARGE_INDEX_BYTES = 100_000;

/**
 * A commit's files and dependencies, for commands to run on. It is made when the first command needs it. A large one
 * is made from a copy that the run has finished with, by deleting whatever was changed there and putting back the rest.
 */
export class CleanCopy {
  readonly tree: string;
  readonly home: string;
  /** A file that exists while the copy is complete. */
  readonly ready: string;
  /** These exist if the copy can be used again. */
  private readonly records: { origin: string; tree: string; home: string };
  private readonly paths: [string, ...string[]];
  private readonly workTree: WorkTree;
  private readonly spares: SpareCopies;

  constructor(
    private readonly context: RunContext,
    name: string,
  ) {
    const tree = context.dir.file("trees", name);
    this.tree = tree;
    this.home = `${tree}.home`;
    this.ready = tree + READY;
    this.records = { origin: `${tree}.origin`, tree: `${tree}.folders`, home: `${tree}.home-folders` };
    this.workTree = context.repo.getWorkTree(tree);
    this.paths = [tree, this.workTree.index, this.home, ...Object.values(this.records)];
    this.spares = new SpareCopies(context.dir, this.paths);
  }

  /** Removes all of a run's copies, and whatever else its checks have left beside them. */
  static async removeAll(context: RunContext): Promise<void> {
    const folder = context.dir.file("trees");
    for (const name of (await unlessMissing(readdir(folder))) ?? [])
      if (name.endsWith(READY)) await new CleanCopy(context, basename(name, READY)).remove();
    await removeTree(folder);
  }

  async ensure(source: CopySource): Promise<void> {
    if (await exists(this.ready)) return;
    await this.deleteFiles();
    const hasEveryEntry = (await this.reuseSpare(source)) || (await this.create(source));
    if (hasEveryEntry && (await this.isWorthKeeping(source))) await this.record(source).catch(() => {});
    await writeFile(this.ready, "");
  }

  async remove(): Promise<void> {
    if (!(await exists(this.tree))) return removeTree(this.ready);
    const isReusable = (await exists(this.ready)) && (await exists(this.records.origin));
    await removeTree(this.ready);
    if (isReusable) await this.spares.put();
    await Promise.all([this.deleteFiles(), removeTree(`${this.tree}.git`)]);
  }

  /** For a copy that something may still be writing to. */
  async preventReuse(): Promise<void> {
    await removeTree(this.records.origin);
  }

  /** Returns false if the commit had no place for one of the layer's entries. */
  private async create(source: CopySource): Promise<boolean> {
    const { on, layer } = source;
    await this.workTree.create(on);
    const [hasEveryEntry = true] = await Promise.all([layer?.copyInto(this.tree), this.createHome(source)]);
    return hasEveryEntry;
  }

  private async createHome({ layer, withoutHome }: CopySource): Promise<void> {
    if (!withoutHome) await (layer?.copyHome(this.home) ?? mkdir(this.home));
  }

  /** Returns false, and leaves no files, if there is no spare copy or it cannot be restored for whatever reason. */
  private async reuseSpare(source: CopySource): Promise<boolean> {
    if (!(await this.spares.take())) return false;
    const isRestored = await this.restore(source).catch(() => false);
    if (!isRestored) await this.deleteFiles();
    return isRestored;
  }

  /** Turns a spare copy into one of `source`. Returns false if it might then differ from a new copy. */
  private async restore(source: CopySource): Promise<boolean> {
    const { on, layer } = source;
    const origin = await readJson(this.records.origin, originSchema);
    await removeTree(this.records.origin);
    if (!origin || origin.layerPath !== layer?.path || !(await this.canSwitch(origin, on))) return false;
    const changed = await removeChanges(this.tree, this.records.tree);
    await this.workTree.checkOut(on);
    await layer?.restoreIn(this.tree, changed);
    if (layer && (await exists(this.records.home))) {
      await removeChanges(this.home, this.records.home);
      await layer.restoreHome(this.home);
    } else {
      await Promise.all([removeTree(this.home), removeTree(this.records.home)]);
      await this.createHome(source);
    }
    return true;
  }

  /** Attributes change how git writes other files, and a commit's own files take the place of a layer's. */
  private async canSwitch({ on: from, entries }: Origin, to: string): Promise<boolean> {
    const { repo } = this.context;
    // A formatter's or a generator's files may have been staged in the copy.
    const [target, ...earlier] = await Promise.all([
      repo.resolveTree(to),
      repo.resolveTree(from),
      this.workTree.readStagedTree(),
    ]);
    const listChanges = (tree: string) => repo.git.fields(["diff-tree", "-r", "-z", "--name-only", tree, target]);
    const paths = (await Promise.all([...new Set(earlier)].filter((tree) => tree !== target).map(listChanges))).flat();
    const isInLayer = (path: string) => entries.some((entry) => isUnder(path, entry) || isUnder(entry, path));
    return !paths.some((path) => basename(path) === ".gitattributes" || isInLayer(path));
  }

  private async isWorthKeeping({ layer }: CopySource): Promise<boolean> {
    const isLarge = layer !== undefined || (await stat(this.workTree.index)).size > LARGE_INDEX_BYTES;
    return isLarge && this.context.plan.submodules.length === 0 && canFindChanges(this.tree);
  }

  private async record({ on, layer }: CopySource): Promise<void> {
    await recordFolder(this.tree, this.records.tree);
    if (layer && (await exists(this.home))) await recordFolder(this.home, this.records.home);
    const origin: Origin = { on, layerPath: layer?.path, entries: [...(layer?.entries ?? [])] };
    await writeFile(this.records.origin, toJson(origin));
  }

  private async deleteFiles(): Promise<void> {
    await Promise.all(this.paths.map(removeTree));
  }
}
