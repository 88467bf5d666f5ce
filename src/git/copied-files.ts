import { cp, readFile, realpath } from "node:fs/promises";
import { basename, join } from "node:path";
import { parse as parseEnv } from "dotenv";
import { unlessMissing } from "../host/files.js";
import { measureTree } from "../host/trees.js";
import { InputError } from "../lib/errors.js";
import { isUnder, type Tree } from "../lib/file-tree.js";
import { listSecrets } from "../lib/secrets.js";

/** The files are copied again for each sandbox, so they have to be small. */
const MAX_BYTES = 100 * 1024 * 1024;

/** Takes the files that `develop_copy_files` names from the operator's checkout. */
export async function copyIgnoredFiles(
  checkout: string,
  paths: readonly string[],
  base: Tree,
  target: string,
): Promise<void> {
  const root = await realpath(checkout);
  for (const path of paths) {
    const refuse = (why: string) => new InputError(`develop_copy_files names ${path}, which ${why}.`);
    const source = await unlessMissing(realpath(join(root, path)));
    if (!source) throw refuse(`${checkout} does not have. Create it there, or remove it from the setting`);
    if (source !== join(root, path) || path.split("/").includes(".git"))
      throw refuse("is a link or belongs to git. Name an ordinary file or folder of the checkout");
    if (base.paths.some((each) => isUnder(each, path)))
      throw refuse("git tracks, in whole or in part. Name only what git ignores");
    if ((await measureTree(source)).bytes > MAX_BYTES)
      throw refuse("is over 100 MB. Have develop_setup_command make it");
    await cp(source, join(target, path), { recursive: true, verbatimSymlinks: true });
  }
}

/** The credentials in the copied `.env` files. They are redacted like the host's own. */
export async function readCopiedSecrets(checkout: string, paths: readonly string[]): Promise<string[]> {
  const envFiles = paths.filter((path) => /^\.env\b|\.env$/.test(basename(path)));
  const texts = await Promise.all(envFiles.map((path) => readFile(join(checkout, path), "utf8").catch(() => "")));
  return texts.flatMap((text) => listSecrets(parseEnv(text)));
}
