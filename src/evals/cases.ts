import { createHash } from "node:crypto";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { closest } from "fastest-levenshtein";
import { MAX_CONFIG_BYTES } from "../config/host-file.js";
import { exists, listFilesUnder, unlessMissing } from "../host/files.js";
import { readTextFile } from "../host/text-file.js";
import { parseTomlMapping } from "../lib/documents.js";
import { InputError } from "../lib/errors.js";
import { withoutEscapes } from "../lib/text.js";
import { MAX_STORY_BYTES, parseTrackerText } from "../run/rules/story.js";
import { type Case, type CaseKind, parseCase, usesCaseDir } from "./rules/case.js";
import type { EvalRequest, LoadedCase } from "./rules/plan.js";

const MAX_CASE_BYTES = 100 * 1024 * 1024;

/** Runs `work` on four items at a time. It collects the messages of InputErrors, so that all can be shown at once. */
export async function tryEach<T, R>(
  items: readonly T[],
  work: (item: T) => Promise<R>,
): Promise<{ results: R[]; problems: string[] }> {
  const results: R[] = [];
  const problems = new Set<string>();
  for (let from = 0; from < items.length; from += 4) {
    for (const result of await Promise.allSettled(items.slice(from, from + 4).map(work))) {
      if (result.status === "fulfilled") results.push(result.value);
      else if (result.reason instanceof InputError) problems.add(result.reason.message);
      else throw result.reason;
    }
  }
  return { results, problems: [...problems] };
}

/** Like `tryEach`, but throws one error that names every case that cannot be used. */
export async function forEachCase<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const { results, problems } = await tryEach(items, work);
  if (problems.length > 0) throw new InputError(problems.join("\n"));
  return results;
}

export async function loadCases({ sources, only }: Pick<EvalRequest, "sources" | "only">): Promise<LoadedCase[]> {
  const found: { kind: CaseKind; dir: string; name: string }[] = [];
  for (const { kind, dir } of sources) {
    const names = (await unlessMissing(readdir(dir)))?.filter((name) => !name.startsWith(".")).sort();
    if (!names) throw new InputError(`There is no folder of cases at ${dir}. Check --cases-dir.`);
    for (const name of names)
      if ((await stat(join(dir, name))).isDirectory()) found.push({ kind, dir: join(dir, name), name });
  }
  const names = found.map(({ name }) => name);
  const where = sources.map(({ dir }) => dir).join(" or ");
  if (names.length === 0) throw new InputError(`There is no case in ${where}. Each is a folder with a case.toml.`);
  const unknown = only.find((name) => !names.includes(name));
  if (unknown)
    throw new InputError(`There is no case "${unknown}" in ${where}. Did you mean ${closest(unknown, names)}?`);
  const wanted = found.filter(({ name }) => only.length === 0 || only.includes(name));
  const cases = await forEachCase(wanted, ({ kind, dir }) => loadCase(kind, dir));
  const duplicate = cases.find(({ id }, index) => cases.findIndex((other) => other.id === id) !== index);
  if (duplicate) throw new InputError(`Two cases have the id ${duplicate.id}. One is in ${duplicate.dir}.`);
  return cases;
}

export async function loadCase(kind: CaseKind, dir: string): Promise<LoadedCase> {
  const source = join(dir, "case.toml");
  const spec = parseCase(kind, parseTomlMapping(await readTextFile(source, MAX_CONFIG_BYTES), source), source);
  for (const [key, name] of listNamedFiles(spec))
    if (!(await exists(join(dir, name)))) throw new InputError(`${source}: ${key} names ${name}, which is not there.`);
  const { id, title, acceptance_criteria_file: named } = spec.case;
  const file = join(dir, named ?? "ac.md");
  const criteria =
    kind !== "triage" || (await exists(file)) ? withoutEscapes(await readTextFile(file, MAX_STORY_BYTES)) : "";
  if (kind !== "triage" && !criteria.trim())
    throw new InputError(`${file} is empty. Write what the change is meant to do.`);
  // The case's id and description would reveal the defect, so neither is used as the story's title.
  const [heading, headingText] = /^\s*#[^\S\n](.*)/.exec(criteria) ?? [""];
  const story = parseTrackerText(title ?? headingText ?? "The change", criteria.slice(heading.length).trim(), file);
  return { id, dir, spec, story, fingerprint: await fingerprintCase(dir, spec) };
}

/** Lists the keys of case.toml that name a file or a folder, each with that name. */
function listNamedFiles(spec: Case): [string, string][] {
  const knownGood = spec.kind === "review" ? spec.known_good : undefined;
  return [...Object.entries(spec.case), ...Object.entries(knownGood ?? {})].flatMap(([key, value]) =>
    /_(?:patch|dir|file)$/.test(key) && typeof value === "string" ? [[key, value]] : [],
  );
}

/** Hashes everything in a case that affects its results. Comments and the description in case.toml are left out. */
async function fingerprintCase(dir: string, spec: Case): Promise<string> {
  const hash = createHash("sha256").update(JSON.stringify({ ...spec, case: { ...spec.case, description: "" } }));
  const names = new Set(["ac.md", "probe", ...listNamedFiles(spec).map(([, name]) => name)]);
  for (const name of usesCaseDir(spec) ? await readdir(dir) : []) if (name !== "case.toml") names.add(name);
  let bytes = 0;
  for (const name of [...names].sort()) {
    for (const path of [name, ...(await listFilesUnder(join(dir, name))).map((inner) => join(name, inner))]) {
      const stats = await unlessMissing(stat(join(dir, path)));
      if (!stats?.isFile()) continue;
      bytes += stats.size;
      if (bytes > MAX_CASE_BYTES)
        throw new InputError(`${dir} is over the limit of 100 MB. Name a repo and a commit in place of base_dir.`);
      hash.update(`\0${path}\0${stats.size}\0`).update(await readFile(join(dir, path)));
    }
  }
  return hash.digest("hex").slice(0, 16);
}
