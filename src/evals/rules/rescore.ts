import type { EvalReport } from "./report.js";
import type { Judgement, Sample } from "./sample.js";

/** How a report's figures move when its samples are scored again. */
export interface Rescored {
  report: EvalReport;
  changed_cases: string[];
  drift: { case: string; metric: string; before: number | null; after: number | null }[];
  /** Null unless a judge was asked again. `flips` are the samples on which its answers differ, and `spread` the headline catch rate of each repeat. */
  judge: { repeats: number; cost_usd: number; flips: string[]; spread: (number | null)[] } | null;
}

export function keyOfSample({ case: id, variant, index }: Sample): string {
  return `${id}/${variant}-${index}`;
}

export function findDrift(before: EvalReport | undefined, after: EvalReport): Rescored["drift"] {
  return after.cases.flatMap(({ name, rates }) => {
    const earlier = before?.cases.find((each) => each.name === name)?.rates ?? {};
    return Object.entries(rates).flatMap(([metric, { rate }]) => {
      const was = earlier[metric]?.rate;
      return was === undefined || was === rate ? [] : { case: name, metric, before: was, after: rate };
    });
  });
}

/** A finding reports a defect if more than half of the usable answers say so. */
export function takeMajority(answers: readonly Judgement[]): Judgement | undefined {
  const usable = answers.flatMap(({ matches }) => (matches ? [matches] : []));
  const matches = usable[0]?.map((_, defect) => {
    const votes = usable.flatMap((each) => [...new Set(each[defect])]);
    return [...new Set(votes)].filter((id) => votes.filter((vote) => vote === id).length > usable.length / 2);
  });
  return answers[0] && { ...answers[0], matches: matches ?? null };
}

export function flips(answers: readonly Judgement[]): boolean {
  return (
    new Set(answers.flatMap(({ matches }) => (matches ? matches.map((ids) => ids.length > 0).join() : []))).size > 1
  );
}
