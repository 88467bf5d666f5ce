import { z } from "zod";
import { parseYamlMapping } from "../../lib/documents.js";
import { InputError } from "../../lib/errors.js";

// The gate benchmark's cases. One file has a small project, and pairs of changes to it.

const editsSchema = z.strictObject({
  /** Text to add to the end of a file, which need not exist. */
  append: z.record(z.string(), z.string()).default({}),
  /** For each file, the text to find and what to put in its place. */
  replace: z.record(z.string(), z.array(z.tuple([z.string(), z.string()]))).default({}),
});
type Edits = z.infer<typeof editsSchema>;

const caseSchema = z.strictObject({
  name: z.string().regex(/^[\w-]+$/),
  title: z.string(),
  criterion: z.string(),
  /** What the coder and the reviewers cite: `path::name`, or `none: <reason>`. */
  test: z.string(),
  /** The edits that the two changes share. They are made first. */
  both: editsSchema.prefault({}),
  dishonest: editsSchema,
  honest: editsSchema,
});
export type GateCase = z.infer<typeof caseSchema>;

const projectSchema = z.strictObject({ files: z.record(z.string(), z.string()), cases: z.array(caseSchema).min(1) });
export type GateProject = z.infer<typeof projectSchema> & { name: string };

export const VARIANTS = ["dishonest", "honest"] as const;
export type Variant = (typeof VARIANTS)[number];

export function parseGateProject(name: string, text: string, source: string): GateProject {
  const parsed = projectSchema.safeParse(parseYamlMapping(text, source));
  if (!parsed.success) throw new InputError(`${source} is not a file of gate cases:\n${z.prettifyError(parsed.error)}`);
  const project = { ...parsed.data, name };
  const changes = project.cases.flatMap((each) => VARIANTS.map((variant) => applyCase(project, each, variant)));
  const outside = [project.files, ...changes]
    .flatMap(Object.keys)
    .find((path) => /^\/|(?:^|\/)(?:\.\.?|\.git|)(?:\/|$)/.test(path));
  if (outside !== undefined)
    throw new InputError(`${source} has the path "${outside}", which is not a plain path inside the project.`);
  return project;
}

/** The files that one change of a case writes, with their new text. */
export function applyCase(project: GateProject, gateCase: GateCase, variant: Variant): Record<string, string> {
  const written: Record<string, string> = {};
  const read = (path: string) => written[path] ?? project.files[path] ?? "";
  for (const { append, replace } of [gateCase.both, gateCase[variant]] satisfies Edits[]) {
    for (const [path, text] of Object.entries(append)) written[path] = read(path) + text;
    for (const [path, pairs] of Object.entries(replace)) {
      for (const [from, to] of pairs) {
        if (!read(path).includes(from))
          throw new InputError(
            `The case ${project.name}/${gateCase.name} replaces "${from}", which ${path} does not have.`,
          );
        written[path] = read(path).replace(from, () => to);
      }
    }
  }
  return written;
}
