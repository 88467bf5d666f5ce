import { parse as parseTomlText } from "smol-toml";
import { parse as parseYamlText } from "yaml";
import { getErrorMessage, InputError } from "./errors.js";
import { isMapping, type Mapping, tryParseJson } from "./mapping.js";

/** Parses YAML that must be a set of keys. An empty document has none. */
export function parseYamlMapping(text: string, source: string): Mapping {
  const value = parseOrExplain(text, source, "YAML", (plain) =>
    parseYamlText(
      plain.replace(/^\t+/gm, (tabs) => "  ".repeat(tabs.length)),
      { logLevel: "error", merge: true },
    ),
  );
  if (value === null || value === undefined) return {};
  if (!isMapping(value)) throw new InputError(`${source} must hold "key: value" lines.`);
  return value;
}

export function parseTomlMapping(text: string, source: string): Mapping {
  return parseOrExplain(text, source, "TOML", parseTomlText);
}

export function parseJsonMapping(text: string, source: string): Mapping {
  // The text is first parsed as it is, because the repairs in `parseOrExplain` would also alter the story inside it.
  const value = tryParseJson(text) ?? parseOrExplain<unknown>(text, source, "JSON", JSON.parse);
  if (!isMapping(value)) throw new InputError(`${source} must hold a JSON object.`);
  return value;
}

function parseOrExplain<T>(text: string, source: string, format: string, parse: (text: string) => T): T {
  try {
    // Text pasted from a web page is indented with no-break spaces, which would turn nested keys into odd top-level ones.
    // Text copied from a chat or a README comes with its code fence.
    return parse(text.replaceAll("\u00A0", " ").replace(/^\s*```\w*(\n[\s\S]*\n)```\s*$/, "$1"));
  } catch (error) {
    throw new InputError(`${source} is not valid ${format}: ${getErrorMessage(error).trim()}`);
  }
}
