import { createReadStream } from "node:fs";
import { getErrorCode, getErrorMessage, InputError } from "../lib/errors.js";
import { decodeText } from "./decode-text.js";

const CAUSES: Record<string, string> = {
  ENOENT: "there is no such file. Check the path",
  EISDIR: "it is a folder. Name a file",
  EACCES: "permission denied. Make it readable",
};

/**
 * Reads a file that a person wrote, in any common encoding. After `limit` bytes it stops reading and throws `tooLarge`.
 */
export async function readTextFile(path: string, limit: number, tooLarge?: InputError): Promise<string> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of createReadStream(path, { end: limit })) chunks.push(chunk);
  } catch (error) {
    throw new InputError(`Cannot read ${path}: ${CAUSES[getErrorCode(error) ?? ""] ?? getErrorMessage(error)}.`);
  }
  const bytes = Buffer.concat(chunks);
  if (bytes.length > limit) throw tooLarge ?? new InputError(`${path} is over the limit of ${limit / 1024} KB.`);
  return decodeText(bytes, path);
}
