import { InputError } from "../../lib/errors.js";
import type { EvalReport } from "./report.js";
import { METRICS } from "./score.js";
import { computeRate, exactTest, type Rate } from "./stats.js";

const ALPHA = 0.05;

export interface Difference {
  metric: string;
  before: Rate;
  after: Rate;
  /** Adjusted for how many differences were looked at. */
  p: number;
  verdict: "better" | "worse" | "noise";
}

export interface Comparison {
  kind: EvalReport["kind"];
  before: string;
  after: string;
  /** Over the cases that both reports have, unchanged. */
  pooled: Difference[];
  cases: { name: string; differences: Difference[] }[];
  left_out: string[];
  notes: string[];
  /** A pooled metric is worse, by more than noise. */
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

  function differences(of: typeof pairs, families: number): Difference[] {
    const tests = METRICS[kind].flatMap((metric) => {
      const strata = of.flatMap(({ a, b }) => {
        const [x, y] = [a.rates[metric.key], b.rates[metric.key]];
        return x?.n && y?.n ? [[x, y] as const] : [];
      });
      return strata.length > 0 ? { ...metric, strata, ...exactTest(strata) } : [];
    });
    return tests.map(({ key, good, strata, secondIsHigher, p: alone }) => {
      const pooled = (side: 0 | 1) =>
        computeRate(
          strata.reduce((sum, pair) => sum + pair[side].hits, 0),
          strata.reduce((sum, pair) => sum + pair[side].n, 0),
        );
      // Bonferroni's. A nightly eval would otherwise flag a drop every week or two.
      const p = Math.min(1, alone * tests.length * families);
      const verdict = p >= ALPHA ? "noise" : secondIsHigher === good ? "better" : "worse";
      return { metric: key, before: pooled(0), after: pooled(1), p, verdict };
    });
  }

  const pooled = differences(pairs, 1);
  return {
    kind,
    before: before.id,
    after: after.id,
    pooled,
    cases: pairs.map((pair) => ({ name: pair.b.name, differences: differences([pair], pairs.length) })),
    left_out: [
      ...new Set([...before.cases, ...after.cases].flatMap(({ name }) => (shared.has(name) ? [] : name))),
    ].sort(),
    notes: [
      ...only("before", before, after),
      ...only("after", after, before),
      ...(before.matched_by === after.matched_by
        ? []
        : [`Findings were matched by ${before.matched_by} before, and by ${after.matched_by} after.`]),
      ...[before, after].flatMap(({ id, status }) => (status === "finished" ? [] : `${id} is unfinished.`)),
      ...(pooled.length === 0 ? ["No case was measured, unchanged, in both."] : []),
    ],
    dropped: pooled.some(({ verdict }) => verdict === "worse"),
  };
}

function only(when: string, { agents }: EvalReport, other: EvalReport): string[] {
  const own = agents.filter((agent) => !other.agents.includes(agent));
  return own.length > 0 ? [`Only ${when}: ${own.join("; ")}.`] : [];
}
