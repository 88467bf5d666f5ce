import { mkdir, rm } from "node:fs/promises";
import { join, posix } from "node:path";
import { Checkout } from "../git/checkout.js";
import { CommitFiles } from "../git/commit-files.js";
import type { Git } from "../git/git.js";
import { exists } from "../host/files.js";
import { removeTree } from "../host/trees.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { cloneBare } from "./git-dependencies.js";

/**
 * Writes each submodule's files, at its pinned commit, under `target`. They come from the operator's copy or, if that
 * is not initialised, from a clone. The URL is read from `trusted`, a commit that no agent wrote.
 */
export async function exportSubmodules(
  checkout: Checkout,
  top: { git: Git; files: CommitFiles; trusted: string },
  target: string,
  env: Environment,
): Promise<void> {
  const fix = `Update the checkout to the base, then run "git submodule update --init --recursive" in ${checkout.path}.`;
  const index = `${target}.index`;
  const clones = `${target}.clones`;

  async function open(name: string, url: string | undefined): Promise<Checkout> {
    const own = join(checkout.path, name);
    if (await exists(join(own, ".git"))) return new Checkout(own, env);
    const clone = join(clones, encodeURIComponent(name));
    try {
      if (!url) throw new Error("the base's .gitmodules has no address for it");
      await cloneBare(checkout, url, clone, env);
    } catch (error) {
      throw new InputError(
        `The submodule ${name} is not initialised, and could not be cloned (${getErrorMessage(error)}). ${fix}`,
      );
    }
    return new Checkout(clone, env);
  }

  async function exportFrom({ git, files, trusted }: typeof top, prefix: string, parentUrl: string): Promise<void> {
    for (const { path, id } of files.submodules) {
      const name = join(prefix, path);
      const url = await findUrl(git, trusted, path, parentUrl);
      const submodule = await open(name, url);
      if (!(await submodule.resolveCommit(id)))
        await submodule.git.runRemote(["fetch", "--progress", "origin"]).catch(() => {});
      if (!(await submodule.resolveCommit(id)))
        await submodule.git.runRemote(["fetch", "--progress", "origin", id]).catch(() => {});
      if (!(await submodule.resolveCommit(id)))
        throw new InputError(`The submodule ${name} lacks commit ${id.slice(0, 12)}, which the base pins. ${fix}`);
      await mkdir(join(target, name), { recursive: true });
      await submodule.git
        .with({ GIT_WORK_TREE: join(target, name), GIT_INDEX_FILE: index })
        .run(["read-tree", "--reset", "-u", "--no-recurse-submodules", id]);
      await rm(index);
      await exportFrom(
        { git: submodule.git, files: await CommitFiles.of(submodule.git, id), trusted: id },
        name,
        url ?? "",
      );
    }
  }
  await exportFrom(top, "", (await checkout.git.ask(["config", "remote.origin.url"])) ?? checkout.path);
  await removeTree(clones);
}

/** Finds a submodule's URL. A relative URL is resolved against the parent's. */
async function findUrl(git: Git, commit: string, path: string, parentUrl: string): Promise<string | undefined> {
  const config = ["config", "--blob", `${commit}:.gitmodules`];
  const entries = (await git.ask([...config, "--null", "--get-regexp", String.raw`\.path$`]))?.split("\0");
  const key = entries?.find((entry) => entry.endsWith(`\n${path}`))?.split("\n")[0];
  const url = key && (await git.ask([...config, key.replace(/path$/, "url")]));
  if (!url || !/^\.\.?\//.test(url)) return url;
  const site = /^\w+:\/\/[^/]*|^[^/]+:/.exec(parentUrl)?.[0] ?? "";
  return site + posix.join(parentUrl.slice(site.length), url);
}
