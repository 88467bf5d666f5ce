import type { ToolFinding } from "../result.js";
import type { ParsedSource } from "../test-cases.js";

export interface FileVersion {
  path: string;
  /** Undefined if the file is missing or is not text. */
  text: string | undefined;
  source: ParsedSource | undefined;
}

/** A file on the base commit and after the change. The paths differ if it was renamed. */
export interface FileChange {
  before: FileVersion;
  after: FileVersion;
}

export function buildWeakening(rule: string, file: string, message: string): ToolFinding {
  return { rule, file, line: null, message, severity: "major" };
}

/** The items of `a` that are left after each item of `b` has cancelled one equal item. */
export function subtract(a: readonly string[], b: readonly string[]): string[] {
  const left = new Map<string, number>();
  for (const item of b) left.set(item, (left.get(item) ?? 0) + 1);
  return a.filter((item) => {
    const count = left.get(item) ?? 0;
    left.set(item, count - 1);
    return count <= 0;
  });
}

/** Matches a shell line or a CI step that turns a failure into a success. */
export const SWALLOWS_FAILURE =
  /\|\| *(?:true|:|echo|exit 0)|\bexit[ (]0|\bset \+e\b|continue-on-error.*true|allow_failure.*true|\bif\W+false\b|passWithNoTests|--exit-zero/i;
