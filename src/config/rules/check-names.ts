import { CHECK_CATALOG, type CheckDefinition } from "./check-catalog.js";

export type CheckName = keyof typeof CHECK_CATALOG;

/** zod takes only a list that is known not to be empty. */
type Names = [CheckName, ...CheckName[]];

export const CHECK_NAMES = Object.keys(CHECK_CATALOG) as Names;

export function getCheckDefinition(name: CheckName): CheckDefinition {
  return CHECK_CATALOG[name];
}

/** The checks whose command can be declared in the settings. */
export const COMMAND_CHECKS = CHECK_NAMES.filter((name) => getCheckDefinition(name).runs !== "built-in") as Names;

/** From the strictest to the most lenient. */
export const CHECK_STATES = ["required", "informational", "off"] as const;

export function isGuardCheck(name: string): boolean {
  return CHECK_NAMES.some((each) => each === name && getCheckDefinition(each).isGuard);
}

export function isWaivableCheck(name: string): boolean {
  return CHECK_NAMES.some((each) => each === name && getCheckDefinition(each).isWaivable);
}

export function isEvidenceCheck(name: string): boolean {
  return CHECK_NAMES.some((each) => each === name && getCheckDefinition(each).isEvidence);
}

/** Whether a required check blocks only through its open findings, and not by failing. */
export function blocksByFindings(name: string): boolean {
  return isWaivableCheck(name) || isEvidenceCheck(name);
}
