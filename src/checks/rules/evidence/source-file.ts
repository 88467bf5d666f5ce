import type { Match, SourceTree, Span } from "../../../syntax/rules/search.js";
import type { CodeSyntax, Mutation, ProbeSite } from "../../ecosystems/code-syntax.js";
import { countBelow, parseSource } from "../test-cases.js";

/** A changed source file, with the places in it that can be probed and mutated. */
export interface SourceFile {
  path: string;
  text: string;
  syntax: CodeSyntax;
  /** The changed lines that have code on them, counted from 1. */
  changedLines: ReadonlySet<number>;
  /** The changed lines whose code the base had too, in one of the changed files. */
  movedLines: ReadonlySet<number>;
  lines: Lines;
  sites: (Span & Pick<ProbeSite, "wrap">)[];
  /** In the order of the language's mutations. */
  targets: (Span & { mutation: Mutation; type: string })[];
  needNoTest: Span[];
  /** Where the probes' header goes. */
  headerOffset: number | undefined;
}

/** Converts between offsets and line numbers. */
export class Lines {
  private readonly starts: number[];

  constructor(private readonly text: string) {
    this.starts = [0, ...[...text.matchAll(/\n/g)].map(({ index }) => index + 1)];
  }

  getNumber(offset: number): number {
    return countBelow(this.starts, offset + 1);
  }

  getStart(line: number): number {
    return this.starts[line - 1] ?? this.text.length;
  }

  getText(line: number): string {
    return this.text.slice(this.getStart(line), this.getStart(line + 1)).trimEnd();
  }
}

export function contains(outer: Span, inner: Span): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}

export function findInnermost<Each extends Span>(spans: readonly Each[], inner: Span): Each | undefined {
  return spans
    .filter((span) => contains(span, inner))
    .sort((a, b) => a.end - a.start - (b.end - b.start))
    .at(0);
}

function getSpan({ start, end, captures: { AT, LEFT, RIGHT } }: Match): Span {
  return AT ?? (LEFT && RIGHT ? { start: LEFT.end, end: RIGHT.start } : { start, end });
}

/** Undefined if the file cannot be parsed. */
export async function readSourceFile(
  tree: SourceTree,
  path: string,
  syntax: CodeSyntax,
  changed: readonly number[],
): Promise<Omit<SourceFile, "movedLines"> | undefined> {
  const siteRules = syntax.probeSites.flatMap(({ rules, wrap }) => rules.map((rule) => ({ rule, wrap })));
  const rules = Object.fromEntries([
    ...siteRules.map(({ rule }, index) => [`site ${index}`, rule]),
    ...syntax.mutations.map(({ rule }, index) => [`mutation ${index}`, rule]),
    ...Object.entries({
      needsNoTest: syntax.needsNoTest,
      unmeasured: syntax.unmeasured,
      header: syntax.probeRuntime?.before,
    }).filter(([, rule]) => rule),
  ]);
  const [text, found, parsed] = await Promise.all([
    tree.text(path),
    tree.search<string>(path, rules),
    parseSource(tree, path),
  ]);
  if (text === undefined || !found || !parsed) return undefined;

  const unmeasured = found.unmeasured ?? [];
  const readType = ({ captures: { TYPE } }: Match) => (TYPE ? text.slice(TYPE.start, TYPE.end) : "");
  const listSpans = (name: string) =>
    (found[name] ?? [])
      .map((match) => ({ ...getSpan(match), type: readType(match) }))
      .filter((span) => !unmeasured.some((outer) => contains(outer, span)));
  const code = new Lines(parsed.withoutComments);
  return {
    path,
    text,
    syntax,
    lines: new Lines(text),
    changedLines: new Set(changed.filter((line) => /[^\s{}()[\];,]/.test(code.getText(line)))),
    sites: siteRules.flatMap(({ wrap }, index) => listSpans(`site ${index}`).map((span) => ({ ...span, wrap }))),
    targets: syntax.mutations.flatMap((mutation, index) =>
      listSpans(`mutation ${index}`).map((span) => ({ ...span, mutation })),
    ),
    needNoTest: listSpans("needsNoTest"),
    headerOffset: found.header?.[0]?.start,
  };
}

/** Lines that are next to each other on the base too. One line alone, such as `return 0`, may match by chance. */
export function findMovedLines(
  { lines, changedLines }: Pick<SourceFile, "lines" | "changedLines">,
  oldPairs: ReadonlySet<string>,
): Set<number> {
  const isOldPair = (first: number) => oldPairs.has(joinPair(lines.getText(first), lines.getText(first + 1)));
  return new Set([...changedLines].filter((line) => isOldPair(line - 1) && isOldPair(line)));
}

export function listLinePairs(text: string): string[] {
  const lines = text.split("\n");
  return lines.map((line, index) => joinPair(line, lines[index + 1] ?? ""));
}

const joinPair = (first: string, second: string) => `${first.trim()}\n${second.trim()}`;
