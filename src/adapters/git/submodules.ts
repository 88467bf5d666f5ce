import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../../domain/environment.js";
import { InputError } from "../../domain/errors.js";
import { exists } from "../host/files.js";
import { Checkout } from "./checkout.js";
import { CommitFiles } from "./commit-files.js";

/** Puts each submodule's files at its pinned commit under `target`, taken from the operator's copy of it. */
export async function exportSubmodules(
  checkout: Checkout,
  top: CommitFiles,
  target: string,
  env: Environment,
): Promise<void> {
  const fix = `Update the checkout to the base, then run "git submodule update --init --recursive" in ${checkout.path}.`;
  const index = `${target}.index`;

  async function exportFrom(files: CommitFiles, prefix: string): Promise<void> {
    for (const { path, id } of files.submodules) {
      const name = join(prefix, path);
      const submodule = new Checkout(join(checkout.path, name), env);
      if (!(await exists(join(submodule.path, ".git"))))
        throw new InputError(`The submodule ${name} is not initialised. ${fix}`);
      if (!(await submodule.commitOf(id))) await submodule.git.ask(["fetch", "--quiet", "origin"]);
      if (!(await submodule.commitOf(id)))
        throw new InputError(`The submodule ${name} lacks commit ${id.slice(0, 12)}, which the base pins. ${fix}`);
      await mkdir(join(target, name), { recursive: true });
      await submodule.git
        .with({ GIT_WORK_TREE: join(target, name), GIT_INDEX_FILE: index })
        .run(["read-tree", "--reset", "-u", "--no-recurse-submodules", id]);
      await rm(index);
      await exportFrom(await CommitFiles.of(submodule.git, id), name);
    }
  }
  await exportFrom(top, "");
}
