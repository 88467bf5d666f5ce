import { mkdir, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { exists } from "../host/files.js";
import { withLock } from "../host/lock.js";
import { replaceFile } from "../host/replace-file.js";
import { removeTree } from "../host/trees.js";

export const INSTALL_MS = 30 * 60 * 1000;

/** Calls `install` to create a tool's folder, unless it is complete. What a failed try left is deleted first. */
export async function installOnce(folder: string, install: () => Promise<void>): Promise<void> {
  const marker = `${folder}.installed`;
  await mkdir(dirname(folder), { recursive: true });
  async function installUnlessThere(): Promise<void> {
    if (!(await exists(marker)) || !(await exists(folder))) {
      await rm(marker, { force: true });
      await removeTree(folder);
      await install();
    }
    // The marker's modification time records when the tool was last used.
    await replaceFile(marker, "");
  }
  await withLock(`${folder}.lock`, installUnlessThere, INSTALL_MS);
}
