// Finds and deletes whatever a sandbox has changed in a folder. No process can set a file's change time (ctime), so a
// file whose change time is older than the record is untouched. A folder is the same one if its inode and mode are.

import { readFile, stat, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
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

  const changed: string[] = [];
  // find lists a folder after its contents.
  for (const line of listing.split("\0").slice(0, -1).reverse()) {
    const path = line.replace(/^(?:changed|folder \d+ \d+) /, "");
    if (line.startsWith("changed")) changed.push(path);
    else if (!recorded.has(line)) {
      if (path === "") throw new Error(`${folder} itself has changed.`);
      await removeTree(join(folder, path));
    }
  }
  return changed;
}

async function find(folder: string, expression: string[]): Promise<string> {
  const { stdout } = await execa("find", [folder, ...expression]);
  if (stdout.includes("\uFFFD")) throw new Error(`${folder} has a name that is not UTF-8.`);
  return stdout;
}
