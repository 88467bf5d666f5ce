import { randomUUID } from "node:crypto";
import { mkdir, readdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { readFreeBytes } from "../host/disk.js";
import { unlessMissing } from "../host/files.js";
import { emptyFolder, removeTree } from "../host/trees.js";
import type { RunDir } from "../run/store/run-dir.js";

/** Spare copies only save time, so they are not kept if space is short. */
const LEAST_FREE_BYTES = 10 * 1024 ** 3;

/** The copies of a large tree that a run has finished with. A copy is a set of paths, which move in and out as one. */
export class SpareCopies {
  constructor(
    private readonly dir: RunDir,
    private readonly paths: readonly [string, ...string[]],
  ) {}

  /** Moves the paths away, if there is room to keep them. */
  async put(): Promise<void> {
    if ((await readFreeBytes(this.dir.path)) < LEAST_FREE_BYTES) return;
    await emptyFolder(this.staging);
    for (const [index, path] of this.paths.entries()) await unlessMissing(rename(path, join(this.staging, `${index}`)));
    await mkdir(this.dir.spareCopies, { recursive: true });
    await rename(this.staging, join(this.dir.spareCopies, randomUUID()));
  }

  /** Moves a spare copy to the paths, which must not exist. Returns false if there is none. */
  async take(): Promise<boolean> {
    for (const name of (await unlessMissing(readdir(this.dir.spareCopies))) ?? []) {
      await emptyFolder(this.staging);
      // Another check may be quicker.
      if (!(await unlessMissing(rename(join(this.dir.spareCopies, name), this.staging).then(() => true)))) continue;
      for (const [index, path] of this.paths.entries())
        await unlessMissing(rename(join(this.staging, `${index}`), path));
      await removeTree(this.staging);
      return true;
    }
    return false;
  }

  private get staging(): string {
    return `${this.paths[0]}.staging`;
  }
}
