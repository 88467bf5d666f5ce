import { isMapping, type Mapping } from "../../lib/mapping.js";

/** Converts a stored plan of format 1, which spread its kind over five fields. The result is validated afterwards. */
export function migratePlan(stored: unknown): unknown {
  if (!isMapping(stored) || stored.format !== 1) return stored;
  return { ...stored, format: 2, kind: toKind(stored) };
}

function toKind({ job, mode, trial, lab, brief }: Mapping): Mapping {
  if (trial === "aside") return { name: "eval-auxiliary" };
  if (trial) return { name: "eval-sample", job, measures: trial };
  if (job) return { name: "pr-job", job };
  if (lab) return { name: "lab", assignment: lab };
  return { name: mode ?? "story", brief: brief ?? null };
}
