import type { CheckName } from "../../config/rules/check-names.js";
import type { Way } from "../ecosystems/ecosystem.js";
import type { ProjectNeed } from "../ecosystems/index.js";
import { absentCheck, type DraftCheck } from "./check-set.js";
import type { Check, SkippedCheck } from "./checks.js";

export const NOT_IN_PROJECT = "not in this project";

/** What the sandbox has shown about the detected commands. */
export interface Trials {
  /** Whether its probe succeeded. */
  isPresent(need: ProjectNeed, way: Way): boolean;
  /** Why it is no use, having been run on the base commit. */
  rejection(need: ProjectNeed, way: Way): string | undefined;
}

/** For a look at the checks without a sandbox. */
export const UNTRIED: Trials = { isPresent: () => true, rejection: () => undefined };

export interface Choice {
  need: ProjectNeed;
  way: Way;
}

export interface SettledChecks {
  checks: Check[];
  /** Where each detected check's commands came from, in their order. */
  choices: Map<CheckName, Choice[]>;
  skipped: SkippedCheck[];
  notices: string[];
}

/** Picks each project's first way that works. A mandatory check whose tool is missing is refused. */
export function settleChecks(drafts: readonly DraftCheck[], trials: Trials): SettledChecks {
  const settled: SettledChecks = { checks: [], choices: new Map(), skipped: [], notices: [] };
  const absent = new Map<CheckName, string>();
  const working = (need: ProjectNeed) =>
    need.ways.find((way) => trials.isPresent(need, way) && !trials.rejection(need, way));

  for (const { needs: preferred, fallback, mandatory, byStory: _, ...check } of drafts) {
    const { name, required, source } = check;
    if (source !== "detected") {
      settled.checks.push(check);
      continue;
    }
    const fallsBack =
      !preferred.every(working) && (mandatory ? fallback.every(working) : true) && fallback.some(working);
    if (fallsBack)
      settled.notices.push(`${name} uses the project's own tools: ${preferred.map((need) => explain(need, trials))}.`);
    const choices: Choice[] = [];
    const reasons: string[] = [];
    for (const need of fallsBack ? fallback : preferred) {
      // What fails on the base is kept if it is all there is, and the operator is told.
      const way = working(need) ?? (mandatory ? need.ways.find((each) => trials.isPresent(need, each)) : undefined);
      if (way) choices.push({ need, way });
      else if (mandatory) absent.set(name, `${name} (${explain(need, trials)})`);
      else if (!need.ways.every((each) => each.ifInUse && !trials.isPresent(need, each)))
        reasons.push(explain(need, trials));
    }
    if (required && reasons.length > 0) settled.skipped.push({ name, reason: `not run: ${reasons.join("; ")}` });
    else if (required && choices.length === 0) settled.skipped.push({ name, reason: NOT_IN_PROJECT });
    else settled.notices.push(...reasons.map((reason) => `${name} is skipped: ${reason}.`));
    if (choices.length === 0) continue;
    settled.choices.set(name, choices);
    const commands = choices.map(({ need: { dir, bin }, way: { line, warnings } }) => ({
      dir,
      bin,
      line,
      ...(warnings && { warnings }),
    }));
    settled.checks.push({ ...check, commands });
  }

  const [first] = absent.keys();
  if (first) throw absentCheck([...absent.values()], first);
  const hasTests = settled.checks.some(({ name }) => name === "test");
  if (!hasTests && settled.checks.some(({ name, required }) => name === "proof" && required))
    throw absentCheck(["proof needs the test check"], "test");
  return { ...settled, checks: settled.checks.filter(({ name }) => name !== "proof" || hasTests) };
}

function explain(need: ProjectNeed, trials: Trials): string {
  const [rejection] = need.ways.flatMap((way) => trials.rejection(need, way) ?? []);
  const lines = need.ways.map(({ line }) => `"${line}"`).join(" or ");
  return rejection ?? `${need.project} needs ${lines}, which the sandbox cannot run`;
}
