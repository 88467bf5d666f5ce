import type { Layer } from "../../config/rules/layer.js";
import { WRITTEN_BY_RUNS } from "../../config/rules/resolve.js";
import type { Mapping } from "../../lib/mapping.js";
import type { Story } from "../../run/rules/story.js";

/** Our settings among a task's metadata. Other tools keep keys there too, which must not be reported as misspellings. */
export function pickSettings(metadata: Mapping): Mapping {
  const ours = ([key]: [string, unknown]) => /^develop|^reviewers$/i.test(key) && !WRITTEN_BY_RUNS.test(key);
  return Object.fromEntries(Object.entries(metadata).filter(ours));
}

export function buildTaskLayer(taskId: string, { metadata }: Story): Layer {
  return { kind: "task", source: `the metadata of task ${taskId}`, values: pickSettings(metadata) };
}
