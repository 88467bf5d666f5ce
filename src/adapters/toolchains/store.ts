import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { exists } from "../host/files.js";
import { takeLock } from "../host/lock.js";
import { removeTree } from "../host/trees.js";

export const INSTALL_MS = 30 * 60 * 1000;

/** Has `install` make a tool's folder, unless that has been done. What a failed or killed try left is deleted. */
export async function installOnce(folder: string, install: () => Promise<void>): Promise<void> {
  const marker = `${folder}.installed`;
  await mkdir(dirname(folder), { recursive: true });
  const release = await takeLock(`${folder}.lock`, INSTALL_MS);
  try {
    if ((await exists(marker)) && (await exists(folder))) return;
    await removeTree(folder);
    await install();
    await writeFile(marker, "");
  } finally {
    await release();
  }
}
