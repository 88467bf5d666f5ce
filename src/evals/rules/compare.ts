import { InputError } from "../../lib/errors.js";
import { plural } from "../../lib/text.js";
import type { EvalReport } from "./report.js";
import { sumField } from "./sample.js";
import { METRICS } from "./score.js";
import { computeRate, type Rate, runExactTest } from "./stats.js";

const SIGNIFICANCE_LEVEL = 0.05;

export interface Difference {
  metric: string;
  before: Rate;
  after: Rate;
  /** The p-value, adjusted for the number of differences that were tested. */
  p: number;
  verdict: "better" | "worse" | "noise";
}

export interface Comparison {
  kind: EvalReport["kind"];
  before: string;
  after: string;
  /** Differences over all the cases that are the same in both reports. */
  pooled: Difference[];
  cases: { name: string; differences: Difference[] }[];
  left_out: string[];
  notes: string[];
  /** Whether a pooled metric is significantly worse. */
  dropped: boolean;
}

export function compare(before: EvalReport, after: EvalReport): Comparison {
  const { kind } = after;
  if (before.kind !== kind) throw new InputError(`A ${before.kind} report cannot be compared with a ${kind} report.`);
  const pairs = after.cases.flatMap((b) => {
    const a = before.cases.find(({ name, fingerprint }) => name === b.name && fingerprint === b.fingerprint);
    return a ? { a, b } : [];
  });
  const shared = new Set(pairs.map(({ b }) => b.name));

  /** `families` is how many such groups of differences are being tested. */
  function findDifferences(compared: typeof pairs, families: number): Difference[] {
    const tests = METRICS[kind].flatMap((metric) => {
      const strata = compared.flatMap(({ a, b }) => {
        const [x, y] = [a.rates[metric.key], b.rates[metric.key]];
        return x?.n && y?.n ? [[x, y] as const] : [];
      });
      return strata.length > 0 ? { ...metric, strata, ...runExactTest(strata) } : [];
    });
    return tests.map(({ key, good, strata, secondIsHigher, p: unadjusted }) => {
      // Bonferroni correction. Without it a nightly eval would flag a false drop every week or two.
      const p = Math.min(1, unadjusted * tests.length * families);
      const verdict = p >= SIGNIFICANCE_LEVEL ? "noise" : secondIsHigher === good ? "better" : "worse";
      return { metric: key, before: pool(strata.map(([a]) => a)), after: pool(strata.map(([, b]) => b)), p, verdict };
    });
  }

  const pooled = findDifferences(pairs, 1);
  return {
    kind,
    before: before.id,
    after: after.id,
    pooled,
    cases: pairs.map((pair) => ({ name: pair.b.name, differences: findDifferences([pair], pairs.length) })),
    left_out: [
      ...new Set([...before.cases, ...after.cases].flatMap(({ name }) => (shared.has(name) ? [] : name))),
    ].sort(),
    notes: [
      ...describeOwnAgents("before", before, after),
      ...describeOwnAgents("after", after, before),
      ...(before.matched_by === after.matched_by
        ? []
        : [`Findings were matched by ${before.matched_by} before, and by ${after.matched_by} after.`]),
      ...Object.entries({ Before: before, After: after }).flatMap(([when, { cases_with_lessons: count, cases }]) =>
        count > 0 ? `${when}, ${count} of ${plural(cases.length, "case")} had lessons.` : [],
      ),
      ...[before, after].flatMap(({ id, status }) => (status === "finished" ? [] : `${id} is unfinished.`)),
      ...(pooled.length === 0 ? ["No case was measured, unchanged, in both."] : []),
    ],
    dropped: pooled.some(({ verdict }) => verdict === "worse"),
  };
}

function pool(rates: Rate[]): Rate {
  return computeRate(sumField(rates, "hits"), sumField(rates, "n"));
}

function describeOwnAgents(when: string, { agents }: EvalReport, other: EvalReport): string[] {
  const own = agents.filter((agent) => !other.agents.includes(agent));
  return own.length > 0 ? [`Only ${when}: ${own.join("; ")}.`] : [];
}
