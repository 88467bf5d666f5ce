import { type DiffFile, readDiff } from "../git/diff.js";
import { exists } from "../host/files.js";
import type { Environment } from "../lib/environment.js";
import { withoutSecrets } from "../run/known-secrets.js";
import { getHead } from "../run/rules/record.js";
import { RunRepo } from "../run/run-repo.js";
import type { RunSnapshot } from "./report.js";

/** One file of a run's change. A patch that is not `complete` was generated, or did not fit. */
export type ChangedPatch = Pick<DiffFile, "path" | "from" | "status" | "lines" | "patch" | "complete">;

const MAX_BYTES = 4_000_000;

export async function readChange({ dir, record }: RunSnapshot, env: Environment): Promise<ChangedPatch[]> {
  const { git, gitDir } = new RunRepo(dir, record.plan, env);
  if (!(await exists(gitDir))) return [];
  const { sha } = record.plan.base;
  const files = await readDiff(git, { from: sha, to: getHead(record), rules: sha, regenerated: [] }, MAX_BYTES);
  return withoutSecrets(
    files.map(({ path, from, status, lines, patch, complete }) => ({ path, from, status, lines, patch, complete })),
    env,
  );
}
