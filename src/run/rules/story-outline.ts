// Finds a story's title and criteria line by line. A Markdown parser would miss headings and bullets that people type
// but that are not valid Markdown, and can take minutes on 256 KB of pasted logs.

interface Line {
  text: string;
  /** `code` and `comment` lines never count as headings or list items. */
  kind: "text" | "code" | "comment" | "underline";
  heading?: { depth: number; title: string };
}

interface Outline {
  empty: boolean;
  /** The opening heading, else the first top-level one. */
  heading: string;
  firstLine: string;
  criteria: string[];
  /** Everything but that heading and the criteria. */
  description: string;
}

/** The depth given to a line such as "**Acceptance criteria:**", which stands in for a heading. */
const LABEL = 7;
const CRITERIA = /^(?:\d+ )*acceptance criteri(?:a|on|as)\b.{0,40}$/;
const CRITERIA_IN_SHORT = /^(?:\d+ )*(?:criteria|acceptance|acs?)$/;
const NOT_CRITERIA =
  /^(?:\d+ )*(?:out of scope|not in scope|non goals?|(?:\w+ )?notes?|references|open questions|future work|nice to haves?)$/;
const MARKER =
  /^(?:(?:[-*+•◦▪‣●–—]|\(?(?:\d{1,4}|[a-z])[.)]|AC[- ]?\d{1,4}[.:)]|\[[ xX]?\]|[☐☑☒✅])(?:[ \t]+|$)|\d{1,4}[.)](?=\p{L}))/u;

const normaliseWords = (text: string) =>
  text
    .slice(0, 200)
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim();
const measureIndent = (text: string) => text.replaceAll("\t", "    ").search(/\S|$/);

export function parseOutline(story: string): Outline {
  const lines = readLines(story);
  const visible = lines.filter(({ kind, text }) => kind !== "comment" && normaliseWords(text));
  const sections = findCriteriaSections(lines, visible[0]);
  const extracted = new Set(sections.map(([heading]) => heading));
  const title = visible.find(
    (line) =>
      line.heading &&
      !extracted.has(line) &&
      (line === visible[0] ? line.heading.depth < LABEL : line.heading.depth === 1),
  );
  extracted.add(title);
  const items = sections.flatMap((section) => parseItems(section.slice(1)));
  for (const { lines: own } of items) for (const line of own) extracted.add(line);
  const kept = lines.filter((line, index) => !extracted.has(line.kind === "underline" ? lines[index - 1] : line));
  return {
    empty: visible.length === 0,
    heading: title?.heading?.title ?? "",
    firstLine: visible[0]?.heading?.title ?? visible[0]?.text ?? "",
    criteria: items.map(({ text }) => text).filter(Boolean),
    description: kept
      .map(({ text }) => text)
      .join("\n")
      .replace(/\n{3,}/g, "\n\n")
      .trim(),
  };
}

/** The items of a text that contains only a list. */
export function listItems(text: string): string[] {
  return parseItems(readLines(text)).flatMap((item) => item.text || []);
}

function readLines(story: string): Line[] {
  const lines: Line[] = [];
  let openBlock: { kind: "code" | "comment"; mark: string } | undefined;
  for (const raw of story.split("\n")) {
    const text = raw.replaceAll("\u00A0", " ").trimEnd();
    const start = text.trimStart();
    const fence = /^(?:`{3,}(?!.*`)|~{3,})/.exec(start.slice(0, 200))?.[0];
    const previous = lines.at(-1);
    if (openBlock) {
      lines.push({ text, kind: openBlock.kind });
      if (openBlock.kind === "code" ? start.startsWith(openBlock.mark) : text.includes(openBlock.mark))
        openBlock = undefined;
    } else if (fence || start.startsWith("<!--")) {
      lines.push({ text, kind: fence ? "code" : "comment" });
      if (fence) openBlock = { kind: "code", mark: fence };
      else if (!text.includes("-->")) openBlock = { kind: "comment", mark: "-->" };
    } else if (/^(?:={2,}|-{2,})$/.test(text) && previous?.kind === "text" && /^\p{L}/u.test(previous.text)) {
      previous.heading = { depth: text[0] === "=" ? 1 : 2, title: previous.text };
      lines.push({ text, kind: "underline" });
    } else {
      lines.push({ text, kind: "text", heading: readHeading(text, lines.length === 0) });
    }
  }
  return lines;
}

function readHeading(text: string, isFirst: boolean): Line["heading"] {
  const [, hashes = "", gap, rest = ""] = /^ {0,3}(#{1,6})?( *)(.{0,500})/.exec(text) ?? [];
  const title = rest
    .replace(/ #+$/, "")
    .replaceAll("**", "")
    .replace(/\[([^\]]*)\]\([^)]*\)/g, "$1")
    .trim();
  const isCriteria = /^acceptance criteri(?:a|on)$/.test(normaliseWords(title));
  if (hashes) return gap || isFirst || isCriteria ? { depth: hashes.length, title } : undefined;
  const isLabel =
    text.length < 60 &&
    !MARKER.test(text) &&
    /^[\p{L}*_]/u.test(text) &&
    (isCriteria || NOT_CRITERIA.test(normaliseWords(title)) || /(?::|\*\*)$/.test(text));
  return isLabel ? { depth: LABEL, title } : undefined;
}

/**
 * Each criteria heading with the lines under it. Short headings such as "ACs" count only if no heading has the full
 * name.
 */
function findCriteriaSections(lines: Line[], first: Line | undefined): Line[][] {
  const isTitle = (line: Line) => line === first && !/^acceptance criteria$/.test(normaliseWords(line.text));
  const findHeadings = (pattern: RegExp) =>
    lines.filter((line) => line.heading && !isTitle(line) && pattern.test(normaliseWords(line.heading.title)));
  const full = findHeadings(CRITERIA);
  const headings = new Set(full.length > 0 ? full : findHeadings(CRITERIA_IN_SHORT));
  const sections: Line[][] = [];
  let open: Line[] | undefined;
  for (const line of lines) {
    const { heading } = line;
    if (headings.has(line)) {
      open = [];
      sections.push(open);
    } else if (
      heading &&
      (heading.depth <= (open?.[0]?.heading?.depth ?? 0) || NOT_CRITERIA.test(normaliseWords(heading.title)))
    ) {
      // A label directly under the criteria heading introduces the list ("The page must:"), and does not end the
      // section.
      if (heading.depth < LABEL || open?.some((other, index) => index > 0 && other.text)) open = undefined;
    }
    open?.push(line);
  }
  return sections;
}

interface Item {
  text: string;
  lines: Line[];
}

/**
 * Returns a list's items. Without a list it returns a table's rows, and without a table the sentences that start a
 * line.
 */
function parseItems(section: Line[]): Item[] {
  const lines = section
    .filter(({ kind }) => kind === "text" || kind === "code")
    .map((line) => ({ line, text: line.text.replace(/^ {0,3}> ?/, "") }));
  const marked = lines.filter(({ line, text }) => line.kind === "text" && MARKER.test(text.trimStart()));
  const rows = lines.filter(({ text }) => text.startsWith("|"));
  if (marked.length === 0 && rows.length > 2) {
    const splitCells = (row: string) =>
      row
        .split("|")
        .map((cell) => cell.trim())
        .filter((cell) => !/^(?:(?:AC-?)?\d+\.?)?$/.test(cell));
    return rows.map(({ line, text }, index) => ({ text: index < 2 ? "" : splitCells(text).join("; "), lines: [line] }));
  }

  const items: Item[] = [];
  let current: Item | undefined;
  let margin = Infinity;
  let afterBlank = true;
  for (const { line, text } of lines) {
    const start = text.trimStart();
    const startsItem =
      marked.length > 0
        ? MARKER.test(start) && measureIndent(text) <= margin + 1
        : afterBlank || /^(?!(?:When|Then|And|But)\b)\p{Lu}/u.test(start);
    if (line.heading) {
      current = undefined;
      margin = Infinity;
    } else if (start && startsItem && line.kind === "text" && (marked.length > 0 || normaliseWords(start))) {
      margin = measureIndent(text);
      current = { text: stripMarkers(start), lines: [line] };
      items.push(current);
    } else if (
      start &&
      current &&
      (!afterBlank || measureIndent(text) > margin || line.kind === "code") &&
      !/^-{3,}$/.test(start)
    ) {
      current.text += `\n  ${start}`;
      current.lines.push(line);
    } else if (start) {
      current = undefined;
    }
    afterBlank = !start || line.heading !== undefined;
  }
  return items;
}

/** A line can have up to three markers, as in "1. [x] AC-1: …". */
function stripMarkers(text: string): string {
  return text.replace(MARKER, "").replace(MARKER, "").replace(MARKER, "");
}
