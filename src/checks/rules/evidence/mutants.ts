import { clip, toOneLine } from "../../../lib/text.js";
import type { Span } from "../../../syntax/rules/search.js";
import type { CodeSyntax, Mutation } from "../../ecosystems/code-syntax.js";
import type { IdentifiedTest } from "./match-tests.js";
import type { Probe, ProbeHits } from "./probes.js";
import { findInnermost, type SourceFile } from "./source-file.js";

const MAX_MUTANTS = 1000;
/** Code with more callers than this is taken to be reached by every test. */
const MAX_CALLERS = 300;

/** One small fault, put into a changed line to see whether a test notices. */
export interface Mutant extends Span {
  number: number;
  file: SourceFile;
  line: number;
  mutation: Mutation;
  replacement: string;
  /** The old code and the new, for people to read. */
  from: string;
  to: string;
  /** The tests that may reach it. */
  tests: readonly IdentifiedTest[];
}

/** The mutants of the changed lines that the tests reach, with the coarsest faults first. */
export function listMutants(
  files: readonly SourceFile[],
  probes: readonly Probe[],
  hits: ProbeHits,
  tests: readonly IdentifiedTest[],
): Mutant[] {
  const findCallers = createCallerFinder(hits, tests);
  const testsByProbe = new Map(probes.map((probe) => [probe, findCallers(probe.number, probe.file.syntax)]));
  const mutants = files.flatMap((file) => {
    const own = probes.filter((probe) => probe.file === file);
    return file.targets.flatMap(({ start, end, mutation, type }) => {
      const line = file.lines.getNumber(start);
      if (!file.changedLines.has(line)) return [];
      // Code outside any function has no probe. It runs when its file is loaded.
      const probe = findInnermost(own, { start, end });
      const reaching = probe ? (testsByProbe.get(probe) ?? []) : tests;
      const code = file.text.slice(start, end);
      return (reaching.length > 0 ? mutation.mutate(code, type) : []).map((replacement) => ({
        start,
        end,
        file,
        line,
        mutation,
        replacement,
        from: clip(toOneLine(code), 100),
        to: mutation.description ?? clip(toOneLine(replacement), 100),
        tests: reaching,
        rank: file.syntax.mutations.indexOf(mutation),
      }));
    });
  });
  return mutants
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_MUTANTS)
    .map((mutant, index) => ({ ...mutant, number: index + 1 }));
}

/** Gives a function that finds the tests which reached a probe. */
export function createCallerFinder(
  hits: ProbeHits,
  tests: readonly IdentifiedTest[],
): (probe: number, syntax: CodeSyntax) => readonly IdentifiedTest[] {
  const known = new Map<string, IdentifiedTest[]>();
  return (probe, { isCaller }) => {
    const names = [...(hits.get(probe) ?? [])];
    if (names.length > MAX_CALLERS) return tests;
    for (const name of names)
      if (!known.has(name))
        known.set(
          name,
          tests.filter((test) => isCaller(name, test)),
        );
    const callers = names.map((name) => known.get(name) ?? []);
    // Code that ran in a thread or a process of its own could have been started by any test.
    return callers.some((found) => found.length === 0) ? tests : [...new Set(callers.flat())];
  };
}

export function applyMutant({ file, start, end, replacement, mutation: { runtime } }: Mutant): string {
  const { syntax, headerOffset = 0 } = file;
  const { header, renderFooter } = syntax.probeRuntime ?? {};
  let text = file.text.slice(0, start) + replacement + file.text.slice(end);
  if (runtime && header) text = text.slice(0, headerOffset) + header + runtime + text.slice(headerOffset);
  else if (runtime) text += renderFooter?.(0) + runtime;
  return syntax.silenceTools?.(text) ?? text;
}
