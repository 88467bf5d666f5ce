import { randomUUID } from "node:crypto";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";

/** Deletes a folder that a sandbox wrote to, read-only subfolders (Go's module cache) included. */
export async function removeTree(path: string): Promise<void> {
  // Node's `rm` holds every entry in memory at once, and blocks the worker's other work while it runs.
  if (await isLarge(path)) await execa("rm", ["-rf", "--", path], { reject: false });
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    await execa("chmod", ["-R", "u+rwX", path], { reject: false });
    await rm(path, { recursive: true, force: true });
  }
}

/** The suffix of a folder that is being deleted. */
export const TRASH = ".trash";

/** Like `removeTree`, but a large folder is only renamed before this returns, and is deleted in the background. */
export async function discardTree(path: string): Promise<void> {
  if (!(await isLarge(path))) return removeTree(path);
  const trash = `${path}.${randomUUID()}${TRASH}`;
  await rename(path, trash);
  removeTree(trash).catch(() => {});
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

/** Deletes named pipes, because git would wait for ever on one called .gitignore or .gitattributes. */
export async function removePipes(path: string): Promise<void> {
  await execa("find", [path, "-type", "p", "-delete"], { reject: false });
}

/** Measures the disk space that a folder uses. */
export async function measureTree(path: string): Promise<{ bytes: number; partial: boolean }> {
  const { stdout, failed } = await execa("du", ["-sk", path], { reject: false });
  return { bytes: (Number.parseInt(stdout, 10) || 0) * 1024, partial: failed };
}
