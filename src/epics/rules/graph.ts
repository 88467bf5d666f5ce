import { closest, distance } from "fastest-levenshtein";
import { InputError } from "../../lib/errors.js";
import { clip, toOneLine } from "../../lib/text.js";
import type { Story } from "../../run/rules/story.js";

/** A story file, and the files that it depends on. */
export interface Node {
  file: string;
  dependsOn: string[];
}

const KEY = "depends_on";
const MAX_PROBLEMS = 20;

/** Reads `depends_on`, which is a list of files or one file. A mistyped key is an error, since it would mean no order. */
export function readDependsOn({ metadata, text }: Pick<Story, "metadata" | "text">, file: string): string[] {
  for (const [key, value] of Object.entries(metadata)) {
    const letters = key.toLowerCase().replace(/[^a-z]/g, "");
    const namesFiles = ["after", "needs", "requires"].includes(letters) && /\.md\b/.test(JSON.stringify(value));
    const isMeant =
      distance(letters, "dependson") <= 2 || ["dependencies", "blockedby"].includes(letters) || namesFiles;
    if (key !== KEY && isMeant) throw new InputError(`${key} in ${file} has no effect. Did you mean ${KEY}?`);
  }
  if (!(KEY in metadata) && /^depends_on *[:=]/m.test(text.replace(/^(`{3,}|~{3,})[\s\S]*?^\1/gm, "")))
    throw new InputError(
      `${KEY} in ${file} has no effect where it is. Put it between two lines of --- at the very top.`,
    );
  const given = metadata[KEY] ?? [];
  const items: unknown[] = typeof given === "string" ? given.split(",") : [given].flat();
  // YAML reads 01 and 1.10 as numbers, which name other files.
  if (!items.every((item) => typeof item === "string"))
    throw new InputError(`${KEY} in ${file} must be a list of files, such as [01-parser.md].`);
  return items.map((item) => item.trim()).filter(Boolean);
}

/** Sorts nodes so that each comes after those that it depends on. Throws if a file is missing or there is a cycle. */
export function sortGraph<T extends Node>(given: readonly T[]): T[] {
  const nodes = resolveNames(given);
  const sorted = new Map<string, T>();
  function visit(node: T, path: readonly string[]): void {
    if (sorted.has(node.file)) return;
    if (path.includes(node.file)) {
      const cycle = [...path.slice(path.indexOf(node.file)), node.file].join(" → ");
      throw new InputError(
        `These stories depend on each other in a cycle: ${cycle}. Remove one of those dependencies.`,
      );
    }
    for (const file of node.dependsOn) visit(nodes.get(file) as T, [...path, node.file]);
    sorted.set(node.file, node);
  }
  for (const node of nodes.values()) visit(node, []);
  return [...sorted.values()];
}

/** A name may start with `./` and leave out `.md`. Its accents may be encoded otherwise than the file system's. */
function resolveNames<T extends Node>(nodes: readonly T[]): Map<string, T> {
  const files = new Map(nodes.map(({ file }) => [file.normalize(), file]));
  const problems: string[] = [];
  function resolve(name: string, from: string): string[] {
    const plain = name.normalize().replace(/^\.[/\\]/, "");
    const file = files.get(plain) ?? files.get(`${plain}.md`);
    if (file) return [file];
    const shown = clip(toOneLine(name), 200);
    const nearest = closest(shown, [...files.keys()]);
    const hint = nearest !== from && distance(shown, nearest) <= 3 ? ` Did you mean ${nearest}?` : "";
    problems.push(`${from} depends on ${shown}, which is not one of the epic's stories.${hint}`);
    return [];
  }
  const resolved = nodes.map((node) => ({
    ...node,
    dependsOn: [...new Set(node.dependsOn.flatMap((name) => resolve(name, node.file)))],
  }));
  if (problems.length > 0) throw new InputError(problems.slice(0, MAX_PROBLEMS).join("\n"));
  return new Map(resolved.map((node) => [node.file, node]));
}
