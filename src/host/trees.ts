import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";

/** Deletes a folder that a sandbox wrote to, read-only subfolders (Go's module cache) included. */
export async function removeTree(path: string): Promise<void> {
  // Node's own way holds every entry in memory at once, and keeps the worker from all else meanwhile.
  if (await isLarge(path)) await execa("rm", ["-rf", "--", path], { reject: false });
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    await execa("chmod", ["-R", "u+rwX", path], { reject: false });
    await rm(path, { recursive: true, force: true });
  }
}

const FEW_ENTRIES = 50;

async function isLarge(path: string): Promise<boolean> {
  const folders = [path];
  let count = 0;
  for (const folder of folders) {
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    count += entries.length;
    if (count > FEW_ENTRIES) return true;
    folders.push(...entries.flatMap((entry) => (entry.isDirectory() ? join(folder, entry.name) : [])));
  }
  return false;
}

export async function emptyFolder(path: string): Promise<void> {
  await removeTree(path);
  await mkdir(path, { recursive: true });
}

/** git would wait for ever on a named pipe called .gitignore or .gitattributes. */
export async function removePipes(path: string): Promise<void> {
  await execa("find", [path, "-type", "p", "-delete"], { reject: false });
}

/** The room that a folder takes on its disk. */
export async function sizeOfTree(path: string): Promise<{ bytes: number; partial: boolean }> {
  const { stdout, failed } = await execa("du", ["-sk", path], { reject: false });
  return { bytes: (Number.parseInt(stdout, 10) || 0) * 1024, partial: failed };
}
