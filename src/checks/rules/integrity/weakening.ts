import type { ToolFinding } from "../result.js";

/** A file as the change found it and left it. A side is undefined where the file is not there, or is not text. */
export interface FileChange {
  path: string;
  /** The path before a rename; otherwise the same. */
  from: string;
  before: string | undefined;
  after: string | undefined;
}

export function weakening(rule: string, file: string, message: string): ToolFinding {
  return { rule, file, line: null, message, severity: "major" };
}

/** What `a` has more often than `b`. */
export function surplus(a: readonly string[], b: readonly string[]): string[] {
  const left = new Map<string, number>();
  for (const item of b) left.set(item, (left.get(item) ?? 0) + 1);
  return a.filter((item) => {
    const count = left.get(item) ?? 0;
    left.set(item, count - 1);
    return count <= 0;
  });
}

/** Ways to make a failure pass, in a shell line or a CI step. */
export const SWALLOWS_FAILURE =
  /\|\| *(?:true|:|echo|exit 0)|\bexit[ (]0|\bset \+e\b|continue-on-error.*true|allow_failure.*true|\bif\W+false\b|passWithNoTests|--exit-zero/i;
