import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { link, mkdir, open, readdir, rm, utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { z } from "zod";
import { getErrorCode, getErrorMessage } from "../lib/errors.js";
import { requireLocksHeld } from "./held-locks.js";

/** Returns the promise's value, or undefined if it failed because a file does not exist. */
export async function unlessMissing<T>(promise: Promise<T>): Promise<T | undefined> {
  try {
    return await promise;
  } catch (error) {
    if (getErrorCode(error) === "ENOENT" || getErrorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

export async function exists(path: string): Promise<boolean> {
  return existsSync(path);
}

/** Marks a file as used now, so that the clean-up keeps it. A failure is ignored. */
export async function touch(path: string): Promise<void> {
  await utimes(path, new Date(), new Date()).catch(() => {});
}

/** A file is not valid JSON, typically because a power cut or a full disk truncated it. */
export class TornFileError extends Error {
  override readonly name = "TornFileError";
}

/** These files are small and are read by the thousand, and a synchronous read takes a fraction of the time. */
async function readSmallFile(path: string): Promise<string> {
  return readFileSync(path, "utf8");
}

export async function readJson<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
  const text = await unlessMissing(readSmallFile(path));
  if (text === undefined) return undefined;
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    if (error instanceof SyntaxError) throw new TornFileError(`${path} is damaged: ${error.message}.`);
    throw new Error(`${path} is damaged, or was written by a newer version: ${getErrorMessage(error)}`);
  }
}

/**
 * Like `readJson`, but treats a half-written file as missing. Use it for files that are optional or can be recreated.
 */
export async function readJsonIfWhole<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
  try {
    return await readJson(path, schema);
  } catch (error) {
    if (error instanceof TornFileError) return undefined;
    throw error;
  }
}

export function toJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/**
 * Creates a file atomically and syncs it, unless it exists. Of any number of concurrent writers, exactly one gets
 * `true`.
 */
export async function writeOnce(path: string, text: string): Promise<boolean> {
  await mkdir(dirname(path), { recursive: true });
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    await writeFile(draft, text, { flag: "wx", flush: true });
    requireLocksHeld();
    await link(draft, path);
    return true;
  } catch (error) {
    if (getErrorCode(error) === "EEXIST") return false;
    throw error;
  } finally {
    await rm(draft, { force: true });
  }
}

/** Reads the last `bytes` of a file as text. */
export async function readTail(path: string, bytes: number): Promise<string> {
  const file = await unlessMissing(open(path));
  if (!file) return "";
  try {
    const { size } = await file.stat();
    const length = Math.min(size, bytes);
    const { buffer } = await file.read(Buffer.alloc(length), 0, length, size - length);
    return buffer.toString("utf8");
  } finally {
    await file.close();
  }
}

export function isInside(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/** Lists the regular files under a folder, as relative paths. It does not follow links. */
export async function listFilesUnder(folder: string, prefix = ""): Promise<string[]> {
  const files: string[] = [];
  for (const entry of await readdir(join(folder, prefix), { withFileTypes: true }).catch(() => [])) {
    const path = join(prefix, entry.name);
    if (entry.isDirectory()) files.push(...(await listFilesUnder(folder, path)));
    else if (entry.isFile()) files.push(path);
  }
  return files.sort();
}
