import type { CheckName } from "../config/rules/check-names.js";
import type { CommitFiles } from "../git/commit-files.js";
import type { RunContext } from "../run/context.js";
import type { RunRecord } from "../run/rules/record.js";
import type { Check, CheckOutcome } from "./rules/checks.js";
import type { CheckResult } from "./rules/result.js";

/** What a check is given. */
export interface CheckInput {
  context: RunContext;
  /** The run's steps so far. */
  run: RunRecord;
  check: Check;
  round: number;
  /** The commit to check. */
  commit: string;
  /** The files of that commit, and of the base commit. */
  head: CommitFiles;
  base: CommitFiles;
  /** The files that differ between the two. `from` is the path before a rename. */
  files: { path: string; from: string | null }[];
}

/** What a check gives back. The fields that it leaves out get their defaults. */
export type CheckOutput = Partial<CheckResult> & { outcome: CheckOutcome };

/** Each file in `built-in/` exports one as `run`. */
export type RunCheck = (input: CheckInput) => Promise<CheckOutput>;

/** The catalog is pure, and cannot import code that does I/O. So a built-in check's file is found by its name. */
export async function loadBuiltInCheck(name: CheckName): Promise<RunCheck> {
  const module: { run: RunCheck } = await import(/* @vite-ignore */ `./built-in/${name}.js`);
  return module.run;
}

/** Every path that a change touches, including both names of a renamed file. */
export function listChangedPaths(files: CheckInput["files"]): string[] {
  return files.flatMap(({ path, from }) => (from ? [from, path] : path));
}
