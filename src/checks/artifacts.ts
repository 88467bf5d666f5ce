import { copyFile, lstat, mkdir, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { listFilesUnder, unlessMissing } from "../host/files.js";

/** The most that is kept of one check in one round. */
const LIMIT = { files: 100, bytes: 50 * 1024 * 1024 };

/** Copies the files that a check wrote under `path`. Those older than `sinceMs` came with the commit, and are left. */
export async function keepArtifacts(tree: string, path: string, sinceMs: number, target: string): Promise<void> {
  const source = join(await realpath(tree), path);
  if ((await realpath(source).catch(() => undefined)) !== source) return;
  const left = { ...LIMIT };
  for (const name of await listFilesUnder(source)) {
    const stats = await unlessMissing(lstat(join(source, name)));
    if (!stats || stats.mtimeMs <= sinceMs || stats.size > left.bytes || !(stats.mode & 0o400)) continue;
    if (left.files-- === 0) return;
    left.bytes -= stats.size;
    await mkdir(dirname(join(target, name)), { recursive: true });
    await copyFile(join(source, name), join(target, name));
  }
}
