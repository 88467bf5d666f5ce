// Finds and deletes whatever a sandbox has changed in a folder. No process can set a file's change time (ctime), so a
// file whose change time is older than the record is untouched. A folder is the same one if its inode and mode are.

import { randomUUID } from "node:crypto";
import { chmod, mkdir, readdir, readFile, rename, rmdir, stat, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { exists } from "./files.js";
import { removeTree } from "./trees.js";

/** On some others, such as tmpfs, a write through a memory map leaves the change time as it was. */
const FILE_SYSTEMS = { ext4: 0xef53, xfs: 0x58465342, btrfs: 0x9123683e };

const PRINT_FOLDER = ["-type", "d", "-printf", "folder %i %m %P\\0"];

export async function canFindChanges(folder: string): Promise<boolean> {
  return process.platform === "linux" && Object.values(FILE_SYSTEMS).includes((await statfs(folder)).type);
}

/** Records a folder as it is now. It needs GNU find. */
export async function recordFolder(folder: string, recordFile: string): Promise<void> {
  await writeFile(recordFile, await find(folder, PRINT_FOLDER));
}

/**
 * Deletes everything that has been added, changed or moved since the record. Returns those paths, and the folders that
 * have lost an entry. The caller puts back what is missing. If this throws, the folder must not be used.
 */
export async function removeChanges(folder: string, recordFile: string): Promise<string[]> {
  const recorded = new Set((await readFile(recordFile, "utf8")).split("\0"));
  // A change in the same tick of the file system's clock counts too.
  const isChanged = ["-newerct", `@${(((await stat(recordFile)).mtimeMs - 1) / 1000).toFixed(3)}`];
  const printChanged = [...isChanged, "-printf", "changed %P\\0"];
  const listing = await find(folder, [...printChanged, ",", ...PRINT_FOLDER, "-o", ...isChanged, "-delete"]);

  // find lists a folder after its contents, and parents have to be dealt with first.
  const lines = listing.split("\0").slice(0, -1).reverse();
  const changed = new Set(lines.flatMap((line) => /^changed (.*)$/s.exec(line)?.[1] ?? []));
  for (const line of lines) {
    const [, mode, path] = /^folder \d+ (\d+) (.*)$/s.exec(line) ?? [];
    if (mode === undefined || path === undefined) continue;
    if (recorded.has(line)) {
      // It is gone if one of its parents was not the recorded one.
      if (changed.has(path) && (await exists(join(folder, path))))
        await renewFolder(join(folder, path), Number.parseInt(mode, 8));
    } else if (path === "") throw new Error(`${folder} itself has changed.`);
    else await removeTree(join(folder, path));
  }
  return [...changed];
}

/** Moves a folder's entries into a new one, which has none of the ACLs or extended attributes that it may have got. */
async function renewFolder(path: string, mode: number): Promise<void> {
  const names = await readdir(path);
  const old = `${path}.${randomUUID()}`;
  await rename(path, old);
  await mkdir(path);
  for (const name of names) await rename(join(old, name), join(path, name));
  await Promise.all([rmdir(old), chmod(path, mode)]);
}

async function find(folder: string, expression: string[]): Promise<string> {
  const { stdout } = await execa("find", [folder, ...expression]);
  if (stdout.includes("\uFFFD")) throw new Error(`${folder} has a name that is not UTF-8.`);
  return stdout;
}
