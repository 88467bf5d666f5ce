import { constants } from "node:fs";
import { open } from "node:fs/promises";
import { decodeText } from "../host/decode-text.js";
import { getErrorCode } from "../lib/errors.js";
import { MAX_HANDOFF_BYTES } from "../run/rules/handoff/parse.js";

export type WrittenHandoff = { text: string } | { problem: string };

/**
 * Reads the handoff that an agent wrote. Only a regular file is accepted: a link could point at any file on the host,
 * and reading a pipe would never end.
 */
export async function readWrittenHandoff(path: string): Promise<WrittenHandoff> {
  try {
    const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const stats = await file.stat();
      if (!stats.isFile()) return { problem: "The handoff is not a regular file." };
      if (stats.size > MAX_HANDOFF_BYTES) return { problem: "The handoff is larger than 1 MB." };
      const text = decodeText(await file.readFile(), "The handoff");
      return text.trim() ? { text } : { problem: "The handoff file is empty." };
    } finally {
      await file.close();
    }
  } catch (error) {
    const code = getErrorCode(error);
    if (code === "ENOENT") return { problem: "No handoff file was written." };
    if (code === "ELOOP") return { problem: "The handoff is a symbolic link. Write a regular file." };
    return { problem: "The handoff is not a readable text file." };
  }
}
