import { closest } from "fastest-levenshtein";
import { z } from "zod";
import { PROFILE_NAMES } from "../../config/rules/profiles.js";
import { parseOrSay } from "../../config/rules/resolve.js";
import { choice, count, listOf, matching, text, yesNo } from "../../config/rules/values.js";
import { SEVERITIES } from "../../engines/rules/agents.js";
import { InputError } from "../../lib/errors.js";
import type { Mapping } from "../../lib/mapping.js";

// case.toml. Its keys are lithos-loom's, and those that let a case stand alone are ours.

export const CASE_KINDS = ["review", "triage", "resolve"] as const;
export type CaseKind = (typeof CASE_KINDS)[number];
export const LANGUAGES = ["typescript", "python", "go"] as const;

/** A key that is not known would be a rule that is not kept. */
function table<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `without the unknown key ${issue.keys[0]}. Did you mean ${closest(issue.keys[0] ?? "", known)}? The keys are ${known.join(", ")}`
        : "a table",
  });
}

function tables<T>(name: string, item: z.ZodType<T>, least: number) {
  const error = `${least > 0 ? "one or more" : "a list of"} [[${name}]] tables`;
  return z.array(item, { error }).min(least, { error }).max(200, { error: "at most 200 tables" });
}

const file = text.transform((path) => path.replaceAll("\\", "/").replace(/^\.\//, ""));
const commit = matching(/^[^\s-]\S*$/, "a commit");
const probe = table({ name: text, command: text });

const common = {
  id: matching(/^\w[\w.-]{0,99}$/, "a name of letters, digits, dots and hyphens"),
  description: z.string({ error: "text" }).default(""),
  title: text.optional(),
  repo: text.optional(),
  /** In place of a repo and a commit. */
  base_dir: file.optional(),
  /** False keeps the repo's history from the agents. */
  history: yesNo.default(true),
  base: commit.optional(),
  base_patch: file.optional(),
  head_patch: file.optional(),
  acceptance_criteria_file: file.optional(),
  language: choice(LANGUAGES).optional(),
  test_command: text.optional(),
};
const panel = { personas: listOf(text).default([]), profile: choice(PROFILE_NAMES).optional() };

const expectedSchema = table({
  file,
  keywords: listOf(text).refine((words) => words.length > 0, { error: "one keyword or more" }),
  min_severity: choice(SEVERITIES).default("minor"),
  mechanism: z.string({ error: "text" }).default(""),
});
export type Expected = z.infer<typeof expectedSchema>;

const reviewSchema = table({
  case: table({
    ...common,
    ...panel,
    head: commit.optional(),
    tier: choice(["floor", "frontier"]).default("frontier"),
    ac_provenance: choice(["replay", "trimmed", "synthetic"]).optional(),
    artifacts_dir: file.optional(),
    artifact_provenance: text.optional(),
  }),
  known_good: table({
    base: commit.optional(),
    base_patch: file.optional(),
    head: commit.optional(),
    head_patch: file.optional(),
    artifacts_dir: file.optional(),
  }).optional(),
  expected: tables("expected", expectedSchema, 1),
  probe: tables("probe", probe, 0).default([]),
});

const claimSchema = table({
  id: text,
  author: text.default("reviewer"),
  path: z.string({ error: "text" }).optional(),
  line: count(0, 10_000_000).optional(),
  body: text,
  provenance: text.optional(),
  expected: choice(["proceed", "reject", "nothing"]),
  ambiguous: yesNo.default(false),
  refutation: listOf(matching(/^[^:]+(?::\d+(?:-\d+)?)?$/, 'a place such as "src/a.ts:10-14"')).default([]),
});
export type CaseClaim = z.infer<typeof claimSchema>;

const triageSchema = table({
  case: table({ ...common, sha: commit.optional() }),
  finding: tables("finding", claimSchema, 1),
});

/** They are checked as the settings of those names are. */
export const GATE_KEYS = [
  ...["image", "setup_command", "parity_command", "check_commands", "check_states"],
  ...["generated_paths", "regenerate_command", "artifacts_path"],
] as const;

const resolveSchema = table({
  case: table({
    ...common,
    ...panel,
    ...(Object.fromEntries(GATE_KEYS.map((key) => [key, z.unknown().optional()])) as Record<
      (typeof GATE_KEYS)[number],
      z.ZodOptional<z.ZodUnknown>
    >),
    merge_base: commit.optional(),
    head: commit.optional(),
    known_good: commit.optional(),
    known_good_patch: file.optional(),
    known_bad: commit.optional(),
    known_bad_patch: file.optional(),
  }),
  probe: tables("probe", probe, 1),
});

export const caseSchema = z.discriminatedUnion("kind", [
  reviewSchema.extend({ kind: z.literal("review") }),
  triageSchema.extend({ kind: z.literal("triage") }),
  resolveSchema.extend({ kind: z.literal("resolve") }),
]);
export type Case = z.infer<typeof caseSchema>;
export type CaseOf<Kind extends CaseKind> = Extract<Case, { kind: Kind }>;

export function parseCase(kind: CaseKind, values: Mapping, source: string): Case {
  const schema: z.ZodType<object> = { review: reviewSchema, triage: triageSchema, resolve: resolveSchema }[kind];
  const unknown = schema.safeParse(values).error?.issues.find(({ code }) => code === "unrecognized_keys");
  if (unknown) throw new InputError(`${source}: ${unknown.path.join(".") || "the file"} must be ${unknown.message}.`);
  const parsed = { kind, ...parseOrSay(schema, values, [], source) } as Case;
  const problem = findProblem(parsed);
  if (problem) throw new InputError(`${source}: ${problem}.`);
  return parsed;
}

function findProblem(spec: Case): string | undefined {
  const either = (where: string, values: object, ...keys: string[]) =>
    keys.filter((key) => Reflect.get(values, key) !== undefined).length === 1
      ? []
      : `${where} needs exactly one of ${keys.join(" and ")}`;
  const about = spec.case;
  const commits = Object.entries({ ...about, ...("known_good" in spec && spec.known_good) }).filter(
    ([key, value]) => value && /^(?:repo|base|head|sha|known_(?:good|bad))$/.test(key),
  );
  const problems = [
    about.base_dir && commits[0] ? `with base_dir there is no repo, so ${commits[0][0]} cannot be given` : [],
    ...(spec.kind === "review"
      ? [
          either("[case]", about, "base", "base_dir"),
          either("[case]", about, "head", "head_patch"),
          spec.known_good ? either("[known_good]", spec.known_good, "head", "head_patch") : [],
        ]
      : spec.kind === "triage"
        ? [
            either("[case]", about, "sha", "head_patch"),
            about.head_patch ? either("[case]", about, "base", "base_dir") : [],
            new Set(spec.finding.map(({ id }) => id)).size < spec.finding.length ? "two findings have the same id" : [],
          ]
        : [
            either("[case]", about, "merge_base", "base_dir"),
            ...["base", "head", "known_good", "known_bad"].map((key) => either("[case]", about, key, `${key}_patch`)),
          ]),
  ];
  return problems.flat()[0];
}

/** What a case's sandboxes are given, so that its tests run with nothing installed. */
export const LANGUAGE_ENV: Record<(typeof LANGUAGES)[number], Record<string, string>> = {
  typescript: { NODE_OPTIONS: "--import=/story/typescript/main.js" },
  python: { PYTHONDONTWRITEBYTECODE: "1" },
  go: { CGO_ENABLED: "0", GOFLAGS: "-buildvcs=false", GOTOOLCHAIN: "local" },
};

/** In a probe's command, it stands for a copy of the case's folder. */
export const CASE_DIR = "{case_dir}";

export function usesCaseDir(spec: Case): boolean {
  return "probe" in spec && spec.probe.some(({ command }) => command.includes(CASE_DIR));
}

/** A probe's file may end in this, so that the test runner of the repo that holds the case does not find it. */
export const HIDDEN = ".hidden";
