import { z } from "zod";
import { parseJsonMapping } from "../../../lib/documents.js";
import { InputError } from "../../../lib/errors.js";
import type { Mapping } from "../../../lib/mapping.js";
import { numberCriteria, parseDeclaredCriteria, parseTrackerText, type Story } from "../../../run/rules/story.js";
import { requireTaskId } from "../../rules/ref.js";
import { pickSettings } from "../../rules/task-settings.js";

const orElse = <T>(schema: z.ZodType<T>, fallback: T) => schema.nullish().transform((value) => value ?? fallback);

/** A Lithos task. Newer servers add fields, and task.json needs only the id and the title. */
export const taskSchema = z.object({
  id: z.string({ error: "text" }),
  title: z.string({ error: "text" }),
  description: orElse(z.string({ error: "text" }), ""),
  status: orElse(z.string({ error: "text" }), "open"),
  tags: orElse(z.array(z.string({ error: "text" }), { error: "a list" }), []),
  metadata: orElse<Mapping>(z.record(z.string(), z.unknown(), { error: "an object" }), {}),
  task_type: z.string().catch("task"),
  created_at: z.string().catch(""),
  outcome: z.string().catch(""),
  claims: z.array(z.object({ agent: z.string(), aspect: z.string() })).catch([]),
  /** Only the list of blocked tasks has these. The kind of an unfinished dependency is `task`. */
  blockers: z.array(z.object({ kind: z.string(), task_id: z.string() })).catch([]),
});
export type Task = z.infer<typeof taskSchema>;

export const edgesSchema = z.object({ edges: z.array(z.object({ from_task_id: z.string() })) });

/** The metadata keys that describe a story, as opposed to setting something. */
const DESCRIPTIVE_KEYS = ["project", "prd", "prd_sections", "github_issue_url", "brief_review"];

export function toStory({ id, title, description, metadata }: Task): Story {
  const source = `task ${id}`;
  if (!title.trim() && !description.trim()) throw new InputError(`The ${source} has no title and no description.`);
  const story = parseTrackerText(title, description, `The ${source}`);
  const declared = parseDeclaredCriteria(metadata.acceptance_criteria, source);
  const described = Object.entries(metadata).filter(([key]) => DESCRIPTIVE_KEYS.includes(key));
  return {
    ...story,
    ...(declared.length > 0 && { criteria: numberCriteria(declared, `The ${source}`) }),
    metadata: { ...Object.fromEntries(described), ...pickSettings(metadata) },
  };
}

export function findProject({ metadata, tags }: Pick<Task, "metadata" | "tags">): string | null {
  const named = typeof metadata.project === "string" ? metadata.project.trim() : "";
  const tagged = tags.find((tag) => tag.startsWith("project:"))?.slice("project:".length);
  return named || tagged || null;
}

const taskFileSchema = z.object({
  task: z.object(taskSchema.shape, { error: "an object with id and title" }),
  resume: z.object({ run_dir: z.string({ error: "text" }).nullish() }, { error: "an object" }).nullish(),
});

/** A runner's task.json. */
export function parseTaskFile(text: string, source: string): z.infer<typeof taskFileSchema> {
  const { data, error } = taskFileSchema.safeParse(parseJsonMapping(text, source));
  const issue = error?.issues[0];
  if (!data) throw new InputError(`${issue?.path.join(".")} in ${source} must be ${issue?.message}.`);
  return { ...data, task: { ...data.task, id: requireTaskId(data.task.id.trim()) } };
}
