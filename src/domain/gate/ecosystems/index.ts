import type { Needs } from "../../network/needs.js";
import type { CheckName, Command } from "../checks.js";
import { isTestFile } from "../test-files.js";
import { folderOf, isUnder, nameOf, type Tree } from "../tree.js";
import { type Ecosystem, type Need, type Project, SEMGREP, way } from "./ecosystem.js";
import { go } from "./go.js";
import { node } from "./node.js";
import { python } from "./python.js";
import { rust } from "./rust.js";

const ECOSYSTEMS: readonly Ecosystem[] = [node, python, go, rust];

/** Folders whose projects are not the repo's own code. */
const NOT_OURS =
  /(?:^|\/)(?:\.[^/]+|node_modules|vendor|third[_-]party|(?:__)?(?:examples?|samples?|fixtures?|templates?|tests?|testdata|docs?|benchmarks?)(?:__)?)\//;

const MAKE_TARGETS: Partial<Record<CheckName, string[]>> = {
  format: ["format", "fmt"],
  lint: ["lint"],
  typecheck: ["typecheck", "type-check"],
  test: ["test"],
  coverage: ["coverage"],
};

export interface Detected {
  setup: Command[];
  needs: Partial<Record<CheckName, (Need & { project: string })[]>>;
}

/** What the repo's projects need in order to be installed and checked. A target of the root's Makefile covers them all. */
export async function detect(tree: Tree): Promise<Detected> {
  const projects = (await Promise.all(ECOSYSTEMS.map((ecosystem) => projectsOf(ecosystem, tree)))).flat();
  const needs: Detected["needs"] = {};
  for (const { label, aside, ...project } of projects) {
    for (const [name, own] of Object.entries(project.needs) as [CheckName, Need[]][]) {
      needs[name] = [
        ...(needs[name] ?? []),
        ...own.map((need) => ({ ...need, project: label, optional: need.optional || aside })),
      ];
    }
  }
  const setup = projects.flatMap((project) => project.setup);
  if (projects.length > 0) needs.semgrep = [{ project: "the repo", dir: "", bin: [], ways: [SEMGREP] }];
  const makefile = (await tree.text("Makefile")) ?? "";
  for (const [name, targets] of Object.entries(MAKE_TARGETS) as [CheckName, string[]][]) {
    const target = targets.find((candidate) => new RegExp(`^${candidate} *:(?!=)`, "m").test(makefile));
    if (target)
      needs[name] = [{ project: "the Makefile", dir: "", bin: virtualenvOf(setup), ways: [way(`make ${target}`)] }];
  }
  return { setup, needs };
}

/** The ecosystems that a repo has a manifest of, anywhere. */
export function ecosystemsIn({ paths }: Tree): Pick<Needs, "ecosystems" | "hosts"> {
  const found = ECOSYSTEMS.filter(({ marker }) => paths.some((path) => marker.test(nameOf(path))));
  return { ecosystems: found.map(({ name }) => name), hosts: found.flatMap(({ registries }) => registries) };
}

/** The root's Python environment, which a command that the repo wrote itself expects to be active. */
export function virtualenvOf(setup: readonly Command[]): string[] {
  return setup.some(({ dir, line }) => dir === "" && /\b(?:uv|poetry|venv)\b/.test(line)) ? [".venv/bin"] : [];
}

async function projectsOf(ecosystem: Ecosystem, tree: Tree): Promise<(Project & { label: string; aside: boolean })[]> {
  const markers = tree.paths.filter(
    (path) =>
      ecosystem.marker.test(nameOf(path)) && !NOT_OURS.test(path.replace(/^(?:packages|apps|crates)\/[^/]+\//, "")),
  );
  const dirs = [...new Set(markers.map(folderOf))].sort((a, b) => a.length - b.length);
  const roots = new Map<string, string[] | undefined>();
  for (const dir of dirs) {
    const members = [...roots].find(([root, covered]) => covered && isUnder(dir, root))?.[1];
    if (members) members.push(dir);
    else roots.set(dir, (await ecosystem.isWorkspace(tree, dir)) ? [] : undefined);
  }
  const deepestFirst = [...roots.keys()].reverse();
  const ownerOf = (path: string) =>
    ecosystem.source.test(path) ? deepestFirst.find((root) => isUnder(path, root)) : undefined;
  const tests = tree.paths.filter((path) => isTestFile(path) && ECOSYSTEMS.some(({ source }) => source.test(path)));
  const [withCode, withTests] = [new Set(tree.paths.map(ownerOf)), new Set(tests.map(ownerOf))];
  return Promise.all(
    [...roots]
      .filter(([dir]) => withCode.has(dir))
      .map(async ([dir, members = []]) => {
        const aside = tests.length > 0 && !withTests.has(dir);
        return {
          ...(await ecosystem.describe(tree, dir, { members, aside })),
          aside,
          label: `the ${ecosystem.name} project${dir && ` in ${dir}`}`,
        };
      }),
  );
}
