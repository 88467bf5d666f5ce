import { InputError } from "./errors.js";

/** Reads a text file as editors save it: UTF-8, UTF-16 or Windows-1252, with or without a BOM, any line ending. */
export function decodeText(bytes: Uint8Array, source: string): string {
  const text = decodeIfText(bytes);
  if (text === undefined) throw new InputError(`${source} is not a text file. Save it as UTF-8.`);
  return text;
}

export function decodeIfText(bytes: Uint8Array): string | undefined {
  const text = decode(bytes);
  return text.includes("\0") ? undefined : normaliseLines(text);
}

export function normaliseLines(text: string): string {
  return text
    .replace(/^\uFEFF+/, "")
    .replace(/(\r+)(\n?)/g, (_, returns: string, feed: string) => feed || "\n".repeat(returns.length));
}

// Node 20 decodes "windows-1252" as Latin-1, which loses the quotes and dashes that live in 0x80-0x9F.
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8DŽ\x8F\x90‘’“”•–—˜™š›œ\x9DžŸ";

function decode(bytes: Uint8Array): string {
  const wide = utf16Order(bytes);
  if (wide) return new TextDecoder(wide).decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    // One damaged byte in a UTF-8 file must not garble every other accent in it.
    const lossy = new TextDecoder().decode(bytes);
    if (/[\x80-\uFFFC]/.test(lossy)) return lossy;
    return Array.from(bytes, (byte) => WINDOWS_1252[byte - 0x80] ?? String.fromCharCode(byte)).join("");
  }
}

function utf16Order(bytes: Uint8Array): "utf-16le" | "utf-16be" | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  // Without a BOM, Latin text shows as a zero in every second byte.
  const head = bytes.subarray(0, 512);
  const zeros = (parity: number) => head.filter((byte, index) => index % 2 === parity && byte === 0).length;
  if (zeros(1) > head.length / 4 && zeros(0) === 0) return "utf-16le";
  if (zeros(0) > head.length / 4 && zeros(1) === 0) return "utf-16be";
  return undefined;
}

/** Cuts text to `limit` UTF-16 units, ellipsis included, never inside a surrogate pair. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, Math.max(0, limit - 1)).replace(/[\uD800-\uDBFF]$/, "")}…`;
}

/** Drops the colour codes that text copied from a terminal brings with it. */
export function withoutEscapes(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: matching escapes is the point
  return text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "");
}

/** Drops terminal escapes, control characters and direction overrides; keeps line breaks and tabs. */
export function printable(text: string): string {
  return withoutEscapes(text)
    .replace(/\r\n?/g, "\n")
    .replace(/[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, "");
}

export function oneLine(text: string): string {
  return printable(text).replace(/\s+/g, " ").trim();
}

/** Wraps text in a code fence that nothing inside it can close. */
export function fence(text: string, language = "text"): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`+/g)) longest = Math.max(longest, run.length);
  const bar = "`".repeat(longest + 1);
  return `${bar}${language}\n${text}\n${bar}`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** An issue can be public, and a message can name the host's folders. */
export function withoutFolders(text: string): string {
  return text.replace(/(?<![\w:/.-])(?:\/[\w.@~+-]+)+\/([\w.@~+-]+)/g, "…/$1");
}

export function formatUsd(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

export function ago(time: string): string {
  const minutes = Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 60_000));
  if (minutes < 120) return minutes === 0 ? "just now" : `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}
