import { XMLParser } from "fast-xml-parser";
import { parse as parseIni } from "ini";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { z } from "zod";
import type { Tree } from "./file-tree.js";
import { isMapping, type Mapping } from "./mapping.js";

// A project's own files, parsed. One that is missing or invalid reads as empty: the tool that owns it will complain.

const xml = new XMLParser({ parseTagValue: false, removeNSPrefix: true });

const PARSERS = {
  json: (text: string): unknown => parseJsonc(text, [], { allowTrailingComma: true }),
  toml: parseToml,
  xml: (text: string): unknown => xml.parse(text),
  // Python's values go on over indented lines, which are joined here by a character that no value has.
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

export function valueAt(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isMapping(inner) ? inner[key] : undefined), value);
}

export function textAt(value: unknown, ...keys: string[]): string | undefined {
  return z.string().safeParse(valueAt(value, ...keys)).data;
}

export function mappingAt(value: unknown, ...keys: string[]): Mapping {
  const found = valueAt(value, ...keys);
  return isMapping(found) ? found : {};
}

/** A list, or what XML and INI make of one: a lone item, or an item on each line. */
export function listAt(value: unknown, ...keys: string[]): unknown[] {
  const found = valueAt(value, ...keys) ?? [];
  if (typeof found === "string") return found.split(INI_BREAK).flatMap((line) => line.trim() || []);
  return Array.isArray(found) ? found : [found];
}

export function textsAt(value: unknown, ...keys: string[]): string[] {
  return listAt(value, ...keys).filter((item) => typeof item === "string");
}
