import { type CheckName, getCheckDefinition } from "../../config/rules/check-names.js";
import type { Way } from "../ecosystems/ecosystem.js";
import type { DetectedCheck } from "../ecosystems/index.js";
import { buildMissingCheckError, type DraftCheck } from "./check-set.js";
import type { Check, Command, SkippedCheck } from "./checks.js";

export const NOT_IN_PROJECT = "not in this project";

/** What the sandbox has shown about the detected commands. */
interface Trials {
  /** Whether the command's probe succeeded. */
  isPresent(project: DetectedCheck, way: Way): boolean;
  /** Why the command cannot be used, if running it on the base commit showed that. */
  rejection(way: Way): string | undefined;
}

/** Assumes that every command works, to list the checks without a sandbox. */
export const UNTRIED: Trials = { isPresent: () => true, rejection: () => undefined };

export interface SettledChecks {
  checks: Check[];
  /** The way that was chosen for each command of a detected check. */
  ways: Map<CheckName, Way[]>;
  skipped: SkippedCheck[];
  notices: string[];
}

/** Chooses for each project the first way that works. Throws if a mandatory check has none. */
export function settleChecks(drafts: readonly DraftCheck[], trials: Trials): SettledChecks {
  const settled: SettledChecks = { checks: [], ways: new Map(), skipped: [], notices: [] };
  const missing = new Map<CheckName, string>();
  const findWorking = (project: DetectedCheck) =>
    project.ways.find((way) => trials.isPresent(project, way) && !trials.rejection(way));

  for (const { needs, fallback, mandatory, byStory: _, ...check } of drafts) {
    const { name, required, source } = check;
    if (source !== "detected") {
      settled.checks.push(check);
      continue;
    }
    const fallsBack =
      !needs.every(findWorking) && fallback.some(findWorking) && (!mandatory || fallback.every(findWorking));
    if (fallsBack)
      settled.notices.push(`${name} uses the project's own tools: ${needs.map((each) => explain(each, trials))}.`);
    const ways: Way[] = [];
    const commands: Command[] = [];
    const reasons: string[] = [];
    for (const project of fallsBack ? fallback : needs) {
      const isPresent = (way: Way) => trials.isPresent(project, way);
      // A mandatory check keeps a command that fails on the base if there is no other, and the operator is told.
      const way = findWorking(project) ?? (mandatory ? project.ways.find(isPresent) : undefined);
      if (way) {
        const { line, warnings } = way;
        ways.push(way);
        commands.push({ dir: project.dir, bin: project.bin, line, ...(warnings && { warnings }) });
      } else if (mandatory) missing.set(name, `${name} (${explain(project, trials)})`);
      else if (project.ways.some((each) => !each.ifInUse || isPresent(each))) reasons.push(explain(project, trials));
    }
    if (required && reasons.length > 0) settled.skipped.push({ name, reason: `not run: ${reasons.join("; ")}` });
    else if (required && ways.length === 0) settled.skipped.push({ name, reason: NOT_IN_PROJECT });
    else settled.notices.push(...reasons.map((reason) => `${name} is skipped: ${reason}.`));
    if (ways.length === 0) continue;
    settled.ways.set(name, ways);
    settled.checks.push({ ...check, commands });
  }

  const [first] = missing.keys();
  if (first) throw buildMissingCheckError([...missing.values()], first);
  return { ...settled, checks: keepSupported(settled.checks, drafts) };
}

/** A check that depends on one which does not run is left out, or refused if it is mandatory. */
function keepSupported(checks: readonly Check[], drafts: readonly DraftCheck[]): Check[] {
  const kept: Check[] = [];
  // The catalog lists a check after the one that it depends on.
  for (const check of checks) {
    const { dependsOn } = getCheckDefinition(check.name);
    if (!dependsOn || kept.some(({ name }) => name === dependsOn)) kept.push(check);
    else if (drafts.some(({ name, mandatory }) => name === check.name && mandatory))
      throw buildMissingCheckError([`${check.name} needs the ${dependsOn} check`], dependsOn);
  }
  return kept;
}

function explain({ project, ways }: DetectedCheck, trials: Trials): string {
  const [rejection] = ways.flatMap((way) => trials.rejection(way) ?? []);
  const lines = ways.map(({ line }) => `"${line}"`).join(" or ");
  return rejection ?? `${project} needs ${lines}, which the sandbox cannot run`;
}
