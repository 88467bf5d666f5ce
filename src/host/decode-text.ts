import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { InputError } from "../lib/errors.js";
import { normaliseLines } from "../lib/text.js";

/** Decodes a text file as editors save it: UTF-8, Windows-1252, or UTF-16 with a BOM, and with any line ending. */
export function decodeText(bytes: Uint8Array, source: string): string {
  const text = decodeIfText(bytes);
  if (text === undefined) throw new InputError(`${source} is not a text file. Save it as UTF-8.`);
  return text;
}

export function decodeIfText(bytes: Uint8Array): string | undefined {
  const text = legacyHookDecode(bytes, isUtf8(bytes) ? "utf-8" : "windows-1252");
  return text.includes("\0") ? undefined : normaliseLines(text);
}
