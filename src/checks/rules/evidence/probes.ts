import { clip, plural } from "../../../lib/text.js";
import type { Span } from "../../../syntax/rules/search.js";
import type { ToolFinding } from "../result.js";
import type { Coverage, SourceLine } from "./schema.js";
import { contains, findInnermost, type SourceFile } from "./source-file.js";

// Measures which changed lines the tests run. A probe goes before each changed statement in a copy of the source.

const MAX_LISTED_LINES = 200;

export interface Probe extends Span {
  number: number;
  file: SourceFile;
  /** The changed lines that count as run when it is. */
  lines: number[];
  wrap: SourceFile["sites"][number]["wrap"];
}

/** For each probe that was reached, the names that were logged for the tests which reached it. */
export type ProbeHits = ReadonlyMap<number, ReadonlySet<string>>;

/** A changed line gets a probe at each statement or branch that starts on it, or else at the one that it is part of. */
export function planProbes(files: readonly SourceFile[]): Probe[] {
  const probes: Probe[] = [];
  for (const file of files) {
    const linesBySite = new Map<SourceFile["sites"][number], number[]>();
    const sitesByLine = new Map<number, SourceFile["sites"]>();
    for (const site of file.sites) {
      const line = file.lines.getNumber(site.start);
      sitesByLine.set(line, [...(sitesByLine.get(line) ?? []), site]);
    }
    for (const line of file.changedLines) {
      const starting = sitesByLine.get(line) ?? [];
      const start = file.lines.getStart(line);
      const around = starting.length > 0 ? undefined : findInnermost(file.sites, { start, end: start + 1 });
      for (const site of around ? [around] : starting) linesBySite.set(site, [...(linesBySite.get(site) ?? []), line]);
    }
    for (const [site, lines] of linesBySite) probes.push({ ...site, number: probes.length + 1, file, lines });
  }
  return probes;
}

/** The text of each file that has probes, with them in it. */
export function insertProbes(probes: readonly Probe[]): Map<string, string> {
  const files = [...new Set(probes.map(({ file }) => file))];
  return new Map(
    files.map((file, index) => [
      file.path,
      renderFile(
        file,
        index,
        probes.filter((probe) => probe.file === file),
      ),
    ]),
  );
}

function renderFile(
  { text, syntax, lines, headerOffset }: SourceFile,
  fileNumber: number,
  probes: readonly Probe[],
): string {
  const { header, renderFooter } = syntax.probeRuntime ?? {};
  // At one offset, what ends comes first, from the inside out. Then comes what starts, from the outside in.
  const insertions = probes.flatMap(({ start, end, number, wrap }) => {
    const indent = /^\s*/.exec(lines.getText(lines.getNumber(start)))?.[0] ?? "";
    const [before, after] = wrap(syntax.renderProbe(number, fileNumber), { code: text.slice(start, end), indent });
    return [
      { offset: start, order: text.length - (end - start), text: before },
      { offset: end, order: end - start - text.length, text: after },
    ];
  });
  if (header) insertions.push({ offset: headerOffset ?? 0, order: -Infinity, text: header });
  insertions.sort((a, b) => a.offset - b.offset || a.order - b.order);
  const pieces = insertions.map(
    (each, index) => text.slice(insertions[index - 1]?.offset ?? 0, each.offset) + each.text,
  );
  const probed = [...pieces, text.slice(insertions.at(-1)?.offset), renderFooter?.(fileNumber) ?? ""].join("");
  return syntax.silenceTools?.(probed) ?? probed;
}

export function parseProbeLog(log: string): ProbeHits {
  const hits = new Map<number, Set<string>>();
  for (const [, number, caller = ""] of log.matchAll(/^(\d+) (.*)$/gm))
    hits.set(Number(number), (hits.get(Number(number)) ?? new Set<string>()).add(caller));
  return hits;
}

const listLines = (probes: readonly Probe[]): SourceLine[] => {
  const lines = probes.flatMap(({ file, lines }) =>
    lines.map((line) => ({ file: file.path, line, code: clip(file.lines.getText(line).trim(), 200) })),
  );
  return [...new Map(lines.map((each) => [`${each.line} ${each.file}`, each])).values()].sort(
    (a, b) => a.file.localeCompare(b.file) || a.line - b.line,
  );
};

export function summariseCoverage(probes: readonly Probe[], hits: ProbeHits): Omit<Coverage, "unmeasured"> {
  const total = listLines(probes).length;
  const uncovered = listLines(probes.filter(({ number }) => !hits.has(number)));
  return { covered: total - uncovered.length, total, uncovered: uncovered.slice(0, MAX_LISTED_LINES) };
}

/** One finding for each file. Code that was only moved, or that only passes an error on, is not held against it. */
export function reportUncovered(probes: readonly Probe[], hits: ProbeHits, isAdvice: boolean): ToolFinding[] {
  const isExcused = (probe: Probe) =>
    probe.file.needNoTest.some((span) => contains(span, probe)) ||
    probe.lines.every((line) => probe.file.movedLines.has(line));
  const uncovered = listLines(probes.filter((probe) => !hits.has(probe.number) && !isExcused(probe)));
  return [...new Set(uncovered.map(({ file }) => file))].map((file) => {
    const lines = uncovered.filter((each) => each.file === file);
    const listing = clip(lines.map(({ line, code }) => `line ${line}: ${code}`).join("\n"), 4000);
    return {
      rule: "not-run-by-tests",
      file,
      line: lines[0]?.line ?? null,
      severity: isAdvice ? "minor" : "major",
      isAdvice,
      message: `No test runs all of ${plural(lines.length, "changed line")}. Test what is there, or remove it.\n${listing}`,
    };
  });
}
