import { XMLParser } from "fast-xml-parser";
import { parse as parseIni } from "ini";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import type { Tree } from "./file-tree.js";
import { isMapping, type Mapping } from "./mapping.js";

// Parses a project's manifests. A missing or invalid one reads as empty, and the tool that owns it reports the error.

const xml = new XMLParser({ parseTagValue: false, removeNSPrefix: true });

const PARSERS = {
  json: (text: string): unknown => parseJsonc(text, [], { allowTrailingComma: true }),
  toml: parseToml,
  xml: (text: string): unknown => xml.parse(text),
  // In Python's INI files a value continues on indented lines. They are joined with a character that no value has.
  ini: (text: string): unknown =>
    parseIni(
      text
        .replace(/^[ \t]*[#;].*\n| +#.*/gm, "")
        .replace(/\n\s*[ \t](?=\S)/g, INI_BREAK)
        .replaceAll(";", "\\;"),
    ),
};
const INI_BREAK = "\u0001";

export function parseManifestText(text: string | undefined, format: keyof typeof PARSERS): Mapping {
  try {
    const value = PARSERS[format](text ?? "");
    return isMapping(value) ? value : {};
  } catch {
    return {};
  }
}

export async function readManifest(tree: Tree, path: string, format: keyof typeof PARSERS): Promise<Mapping> {
  return parseManifestText(await tree.text(path), format);
}

export function getValue(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isMapping(inner) ? inner[key] : undefined), value);
}

export function getText(value: unknown, ...keys: string[]): string | undefined {
  return z.string().safeParse(getValue(value, ...keys)).data;
}

export function getMapping(value: unknown, ...keys: string[]): Mapping {
  const found = getValue(value, ...keys);
  return isMapping(found) ? found : {};
}

/** Reads a list. XML gives a list of one as the item alone, and INI gives a string with an item on each line. */
export function listAt(value: unknown, ...keys: string[]): unknown[] {
  const found = getValue(value, ...keys) ?? [];
  if (typeof found === "string") return found.split(INI_BREAK).flatMap((line) => line.trim() || []);
  return Array.isArray(found) ? found : [found];
}

export function getTexts(value: unknown, ...keys: string[]): string[] {
  return listAt(value, ...keys).filter((item) => typeof item === "string");
}
