import { mkdir, writeFile } from "node:fs/promises";
import { exists } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import type { RunContext } from "../run/context.js";
import type { DependencyLayer } from "./setup/dependency-layer.js";

/** A commit's files and dependencies, for commands to run on. It is made when the first command needs it. */
export class CleanCopy {
  readonly tree: string;
  readonly home: string;
  /** A file that exists while the copy is complete. */
  readonly ready: string;

  constructor(
    private readonly context: RunContext,
    private readonly source: { name: string; on: string; layer?: DependencyLayer | undefined },
  ) {
    this.tree = context.dir.file("trees", source.name);
    this.home = `${this.tree}.home`;
    this.ready = `${this.tree}.ready`;
  }

  async ensure(): Promise<void> {
    const { on, layer } = this.source;
    if (await exists(this.ready)) return;
    await Promise.all([this.context.repo.exportTo(this.tree, on), removeTree(this.home)]);
    await Promise.all([layer?.copyInto(this.tree), layer?.copyHome(this.home) ?? mkdir(this.home)]);
    await writeFile(this.ready, "");
  }

  async remove(): Promise<void> {
    await removeTree(this.ready);
    await Promise.all([
      this.context.repo.removeExport(this.tree),
      removeTree(this.home),
      removeTree(`${this.tree}.git`),
    ]);
  }
}
