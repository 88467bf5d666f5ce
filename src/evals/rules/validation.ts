import { type CaseKind, listProbes } from "./case.js";
import type { LoadedCase } from "./plan.js";
import type { Sample } from "./sample.js";

/** The result of `eval validate`. */
export interface Validation {
  /** `probes` is how many probes the case has. A case with no problems is sound. */
  cases: { name: string; kind: CaseKind; probes: number; problems: string[] }[];
  exit_code: number;
}

/** `samples` holds the result of checking each case, in the same order. */
export function buildValidation(checked: readonly LoadedCase[], samples: readonly (Sample | undefined)[]): Validation {
  const cases = checked.map(({ id: name, spec }, index) => ({
    name,
    kind: spec.kind,
    probes: listProbes(spec).length,
    problems: samples[index]?.problems ?? [samples[index]?.error ?? "It was not checked."],
  }));
  return { cases, exit_code: cases.some(({ problems }) => problems.length > 0) ? 1 : 0 };
}
