import { mkdir, rm } from "node:fs/promises";
import { execa } from "execa";

/** Deletes a folder that a sandbox wrote to, read-only subfolders (Go's module cache) included. */
export async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    await execa("chmod", ["-R", "u+rwX", path], { reject: false });
    await rm(path, { recursive: true, force: true });
  }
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
