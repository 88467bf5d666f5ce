import { clip, toOneLine } from "../../../lib/text.js";
import type { Span } from "../../../syntax/rules/search.js";
import type { IdentifiedTest } from "./match-tests.js";
import type { Probe, ProbeHits } from "./probes.js";
import { findInnermost, type SourceFile } from "./source-file.js";

const MAX_MUTANTS = 1000;

/** One small fault, put into a changed line to see whether a test notices. */
export interface Mutant extends Span {
  number: number;
  file: SourceFile;
  line: number;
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
  const testsByProbe = new Map(probes.map((probe) => [probe, findCallers(probe, hits, tests)]));
  const mutants = files.flatMap((file) => {
    const own = probes.filter((probe) => probe.file === file);
    return file.targets.flatMap(({ start, end, mutation }) => {
      const line = file.lines.getNumber(start);
      if (!file.changedLines.has(line)) return [];
      // Code outside any function has no probe. It runs when its file is loaded.
      const probe = findInnermost(own, { start, end });
      const reaching = probe ? (testsByProbe.get(probe) ?? []) : tests;
      const code = file.text.slice(start, end);
      return (reaching.length > 0 ? mutation.mutate(code) : []).map((replacement) => ({
        start,
        end,
        file,
        line,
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

function findCallers(
  { number, file }: Probe,
  hits: ProbeHits,
  tests: readonly IdentifiedTest[],
): readonly IdentifiedTest[] {
  const callers = [...(hits.get(number) ?? [])].map((logged) =>
    tests.filter((test) => file.syntax.isCaller(logged, test)),
  );
  // Code that ran in a thread or a process of its own could have been started by any test.
  return callers.some((found) => found.length === 0) ? tests : [...new Set(callers.flat())];
}

export function applyMutant({ file, start, end, replacement }: Mutant): string {
  const text = file.text.slice(0, start) + replacement + file.text.slice(end);
  return file.syntax.silenceTools?.(text) ?? text;
}
