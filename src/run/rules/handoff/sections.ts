import { normaliseLines } from "../../../lib/text.js";

// Reads a handoff's layout leniently, because models wrap it in a code fence, make keys bold and vary their case.

export type SectionName = "status" | "summary" | "findings" | "criteria" | "description" | "caveats" | "commit";
export type Entry = Record<string, string>;

const SECTION_NAMES: ReadonlyMap<string, SectionName> = new Map([
  ["status", "status"],
  ["summary", "summary"],
  ["findings", "findings"],
  ["responses", "findings"],
  ["criteria", "criteria"],
  ["criteria map", "criteria"],
  ["acceptance criteria", "criteria"],
  ["acceptance criteria map", "criteria"],
]);

/** These are ordinary words, so they count only in a second-level heading. */
const PR_SECTION_NAMES: ReadonlyMap<string, SectionName> = new Map([
  ["description", "description"],
  ["commit", "commit"],
  ["commit message", "commit"],
  ...["caveats", "limitations", "known limitations", "known issues", "notes"].map((name) => [name, "caveats"] as const),
]);

const FENCE = /^\s*(?:`{3,}|~{3,})[\w-]*\s*$/;
const measureIndent = (line: string): number => line.length - line.trimStart().length;

/** Splits a handoff at its headings. Text after a heading's colon is the section's first line. */
export function splitSections(handoff: string): { name: SectionName; lines: string[] }[] {
  const sections: { name: SectionName; lines: string[] }[] = [];
  let current: string[] = [];
  for (const line of dedent(normaliseLines(handoff).replaceAll("\t", "  ").split("\n"))) {
    if (line.trim() === "" && current.at(-1)?.trim() === "") continue;
    const within = sections.at(-1)?.name;
    // "FINDINGS" alone under an empty "Status" is the status.
    const isStatus = within === "status" && current.length === 1 && current[0] === "" && !line.startsWith("#");
    const heading = isStatus ? undefined : readHeading(line, within);
    if (heading) {
      current = [heading.rest];
      if (heading.name) sections.push({ name: heading.name, lines: current });
    } else if (measureIndent(line) > 0 || !FENCE.test(line)) {
      current.push(line);
    }
  }
  return sections;
}

function dedent(lines: string[]): string[] {
  const margin = lines.reduce((least, line) => (line.trim() ? Math.min(least, measureIndent(line)) : least), Infinity);
  return lines.map((line) => line.slice(margin));
}

function readHeading(line: string, within: SectionName | undefined): { name?: SectionName; rest: string } | undefined {
  if (measureIndent(line) > 1) return undefined;
  const marked = /^ ?#{1,6}(?!#)/.exec(line);
  const [label = "", ...rest] = line.slice(marked?.[0].length).split(":");
  const words = label
    .slice(0, 80)
    .replace(/[*_`]|\(.*\)/g, "")
    .trim()
    .toLowerCase();
  const name = SECTION_NAMES.get(words) ?? (/^ ?## /.test(line) ? PR_SECTION_NAMES.get(words) : undefined);
  const after = rest
    .join(":")
    .replace(/^[*_]+/, "")
    .trim();
  // Among entries, an unmarked "status: open" is a key and not a heading.
  const amongEntries = within === "findings" || within === "criteria";
  if (name && (marked || !amongEntries || after === "")) return { name, rest: after };
  // Any other second-level heading ends the section; a deeper one belongs to it.
  return /^ ?## /.test(line) ? { rest: "" } : undefined;
}

const KEY_LINE =
  /^( *)((?:[-*+]|\d{1,4}[.)]) +)?[*_`]{0,2}([A-Za-z][A-Za-z _-]{0,30}?)(?:[*_`]{0,2} ?:|:[*_`]{1,2})(?: +(.*))?$/;
const BLOCK_MARK = /^[>|][+-]?$/;

/**
 * Reads a list of `key: value` entries. `keys` maps each spelling of a key to its name. Any other line continues the
 * previous value. The values of `codeKeys` keep their indentation.
 */
export function readEntries(
  lines: readonly string[],
  keys: ReadonlyMap<string, string>,
  codeKeys: readonly string[] = [],
): Entry[] {
  const entries: Entry[] = [];
  let open: { entry: Entry; key: string; column: number; block: boolean; indent: number } | undefined;
  for (const line of lines) {
    const isInBlock = open?.block && (line.trim() === "" || measureIndent(line) > open.column);
    if (!isInBlock && (FENCE.test(line) || /^ ?(?:#{3,6} |-{3,}\s*$)/.test(line))) {
      if (!FENCE.test(line)) open = undefined;
      continue;
    }
    const keyLine = isInBlock ? null : KEY_LINE.exec(line.trimEnd());
    const [, margin = "", bullet = "", spelling = "", rest = ""] = keyLine ?? [];
    const key = keys.get(spelling.toLowerCase().replace(/[ -]/g, "_"));
    const column = margin.length + bullet.length;
    if (key) {
      const { entry, indent } =
        open && !startsEntry(open, key, bullet ? margin.length : undefined)
          ? open
          : { entry: {} as Entry, indent: margin.length };
      if (entry !== open?.entry) entries.push(entry);
      const block = BLOCK_MARK.test(rest);
      entry[key] = block ? "" : rest;
      open = { entry, key, column, block, indent };
    } else if (open && spelling && column === open.column && /^[a-z_]+$/.test(spelling)) {
      open = { ...open, key: "ignored", block: BLOCK_MARK.test(rest) };
    } else if (open && (line.trim() === "" || measureIndent(line) > open.indent)) {
      open.entry[open.key] = `${open.entry[open.key] ?? ""}\n${codeKeys.includes(open.key) ? line : line.trim()}`;
    }
  }
  return entries.map((entry) =>
    Object.fromEntries(
      Object.entries(entry).map(([key, value]) => [
        key,
        codeKeys.includes(key) ? readCode(value) : unquote(value.trim()),
      ]),
    ),
  );
}

function readCode(value: string): string {
  const [first = "", ...rest] = value.split("\n");
  const lines = [first, ...dedent(rest)].join("\n").trim().split("\n");
  if (lines.length === 1) return unquote(lines.join(""));
  return (FENCE.test(lines[0] ?? "") ? lines.slice(1, FENCE.test(lines.at(-1) ?? "") ? -1 : undefined) : lines).join(
    "\n",
  );
}

/** A repeated key starts the next entry, and so does a bulleted id at the list's own margin. */
function startsEntry(open: { entry: Entry; indent: number }, key: string, bulletIndent: number | undefined): boolean {
  return key in open.entry || (key === "id" && bulletIndent !== undefined && bulletIndent <= open.indent);
}

function unquote(value: string): string {
  if (value.length >= 4000) return value;
  return /^(["'`])((?:(?!\1)[\s\S])*)\1$/.exec(value)?.[2] ?? value;
}
