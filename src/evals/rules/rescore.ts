import type { EvalReport } from "./report.js";
import type { Judgement, Sample } from "./sample.js";

/** The result of scoring a report's samples again. */
export interface Rescored {
  report: EvalReport;
  changed_cases: string[];
  drift: { case: string; metric: string; before: number | null; after: number | null }[];
  /**
   * Null unless a judge was asked again. `flips` lists the samples on which its answers differ, and `spread` has the
   * headline catch rate of each repeat.
   */
  judge: { repeats: number; cost_usd: number; flips: string[]; spread: (number | null)[] } | null;
}

/** Groups a judge's answers by the key of the sample that each is about. That sample's name is the answer's variant. */
export function groupAnswers(judgeSamples: readonly Sample[]): Map<string, Judgement[]> {
  const answers = new Map<string, Judgement[]>();
  for (const { case: id, variant, judgement = { of: "", judge: "", matches: null } } of judgeSamples)
    answers.set(`${id}/${variant}`, [...(answers.get(`${id}/${variant}`) ?? []), judgement]);
  return answers;
}

/** Lists the rates that differ between two reports of the same samples. */
export function findDrift(before: EvalReport | undefined, after: EvalReport): Rescored["drift"] {
  return after.cases.flatMap(({ name, rates }) => {
    const earlier = before?.cases.find((each) => each.name === name)?.rates ?? {};
    return Object.entries(rates).flatMap(([metric, { rate }]) => {
      const was = earlier[metric]?.rate;
      return was === undefined || was === rate ? [] : { case: name, metric, before: was, after: rate };
    });
  });
}

/** Combines a judge's answers. A finding matches a defect if more than half of the usable answers say so. */
export function takeMajority(answers: readonly Judgement[]): Judgement | undefined {
  const usable = answers.flatMap(({ matches }) => (matches ? [matches] : []));
  const matches = usable[0]?.map((_, defect) => {
    const votes = usable.flatMap((each) => [...new Set(each[defect])]);
    return [...new Set(votes)].filter((id) => votes.filter((vote) => vote === id).length > usable.length / 2);
  });
  return answers[0] && { ...answers[0], matches: matches ?? null };
}

/** Whether the usable answers differ about which defects were reported. */
export function answersDisagree(answers: readonly Judgement[]): boolean {
  const verdicts = answers.flatMap(({ matches }) => matches?.map((ids) => ids.length > 0).join() ?? []);
  return new Set(verdicts).size > 1;
}
