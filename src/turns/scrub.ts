import { lstat, open } from "node:fs/promises";
import { join } from "node:path";
import { listFilesUnder } from "../host/files.js";
import { listSpellings, REDACTED } from "../lib/secrets.js";

const MAX_FILE_BYTES = 256 * 1024 * 1024;

/**
 * Overwrites known secrets in the files that an ended sandbox left behind. The replacement has the same length, so that
 * a database file stays valid. Links are not followed.
 */
export async function scrubFolders(folders: readonly string[], secrets: readonly string[]): Promise<void> {
  const spellings = listSpellings(secrets).map((secret) => Buffer.from(secret));
  for (const folder of folders) {
    if (!(await lstat(folder).catch(() => undefined))?.isDirectory()) continue;
    for (const name of await listFilesUnder(folder)) await scrubFile(join(folder, name), spellings);
  }
}

async function scrubFile(path: string, secrets: readonly Buffer[]): Promise<void> {
  const file = await open(path, "r+").catch(() => undefined);
  if (!file) return;
  try {
    if ((await file.stat()).size > MAX_FILE_BYTES) return;
    const bytes = await file.readFile();
    for (const secret of secrets) {
      const cover = Buffer.from(REDACTED.padEnd(secret.length, "*").slice(0, secret.length));
      for (let at = bytes.indexOf(secret); at !== -1; at = bytes.indexOf(secret, at + secret.length))
        await file.write(cover, 0, cover.length, at);
    }
  } finally {
    await file.close();
  }
}
