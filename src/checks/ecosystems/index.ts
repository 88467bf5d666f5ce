import type { CheckName } from "../../config/rules/check-names.js";
import { getFileName, getFolder, isUnder, type Tree } from "../../lib/file-tree.js";
import type { Needs } from "../../sandbox/rules/needs.js";
import { type Devcontainer, readDevcontainer, readImageVersion } from "../../toolchains/rules/devcontainer.js";
import type { Requirement } from "../../toolchains/rules/requirement.js";
import { readVersionFiles } from "../../toolchains/rules/version-files.js";
import type { Command } from "../rules/checks.js";
import { isTestFile } from "../rules/test-files.js";
import { type Ecosystem, type Project, type ProjectCheck, SEMGREP, type SetupStep, way } from "./ecosystem.js";
import { go } from "./go/index.js";
import { java } from "./java/index.js";
import { node } from "./node/index.js";
import { python } from "./python/index.js";
import { rust } from "./rust/index.js";
import { readTargets, type Targets } from "./task-runners.js";

/** To add an ecosystem, write its folder and list it here. */
export const ECOSYSTEMS: readonly Ecosystem[] = [node, python, go, rust, java];

/** Folders whose projects are not the repo's own code. */
const NOT_OURS =
  /(?:^|\/)(?:\.[^/]+|node_modules|vendor|third[_-]party|(?:__|_)?(?:examples?|samples?|fixtures?|templates?|tests?|testdata|docs?|bench(?:es|marks?)?|fuzz(?:ers?|ing)?)(?:__)?)\//;
/** Folders of development tools. A project in one is checked only if it has tests. */
const AUXILIARY = /(?:^|\/)(?:scripts?|tools?|tooling|hack|ci|profil\w+|perf|playground|demos?|website|site)(?:\/|$)/;

/** A source file in any language, including those that have no ecosystem here. */
export const SOURCE_FILE =
  /\.(?:[cm]?[jt]sx?|vue|svelte|pyi?|go|rs|java|kts?|groovy|scala|c|cc|cpp|cxx|h|hpp|cs|fs|swift|mm?|rb|php|pl|pm|lua|exs?|erl|hs|ml|clj|dart|zig|nim|jl|r|sh|bash|cob|cbl|f90|adb|pas)$/i;

export interface DetectedCheck extends ProjectCheck {
  /** The project, as messages name it. */
  project: string;
}

export interface Detected {
  /** In order of precedence. */
  tools: Requirement[];
  setup: SetupStep[];
  checks: Partial<Record<CheckName, DetectedCheck[]>>;
  /** The projects' own commands, for a check whose make or just target cannot run. */
  fallbacks: Detected["checks"];
  /** The repo has code, so something must build or test it. */
  hasCode: boolean;
  devcontainer?: Devcontainer | undefined;
  notices: string[];
}

interface FoundProject extends Project {
  dir: string;
  label: string;
  secondary: boolean;
}

/** Finds the repo's projects, and how to install and check each. */
export async function detect(tree: Tree): Promise<Detected> {
  const projects = (await Promise.all(ECOSYSTEMS.map((ecosystem) => findProjects(ecosystem, tree)))).flat();
  const [targets, devcontainer] = await Promise.all([readTargets(tree), readDevcontainer(tree)]);
  const main = projects.filter(({ secondary }) => !secondary).sort((a, b) => a.dir.length - b.dir.length);
  const folders = new Set(["", ...main.map(({ dir }) => dir)]);
  const pins = (await Promise.all([...folders].map((dir) => readVersionFiles(tree, dir)))).flat();
  const own = [...main, ...projects.filter(({ secondary }) => secondary)].flatMap(({ tools }) => tools);
  const used = [...own, ...targets.tools];

  const setup = projects.flatMap(({ setup, secondary }) =>
    setup.map((step) => (secondary ? { ...step, optional: true } : step)),
  );
  const bin = findVirtualenvs(setup);
  const detected: Detected = {
    tools: [...pins, ...used, ...(devcontainer ? readImageVersion(devcontainer) : [])],
    setup: [...setup, ...(devcontainer?.commands ?? []).map((line) => ({ dir: "", bin, line, optional: true }))],
    checks: {},
    fallbacks: {},
    hasCode: tree.paths.some((path) => SOURCE_FILE.test(path) && !NOT_OURS.test(path)),
    devcontainer,
    notices: projects.flatMap(({ notices = [], checks, label }) =>
      checks.test?.length || projects.length === 1 || targets.lines.test
        ? notices
        : `No tests were found for ${label}.`,
    ),
  };
  for (const { label, checks } of projects) {
    for (const [name, list] of Object.entries(checks) as [CheckName, ProjectCheck[]][])
      detected.checks[name] = [...(detected.checks[name] ?? []), ...list.map((each) => ({ ...each, project: label }))];
  }
  if (projects.length > 0) detected.checks.semgrep = [{ project: "the repo", dir: "", bin: [], ways: [SEMGREP] }];
  preferTargets(detected, targets, bin);
  return detected;
}

/** A target in the root's Makefile or justfile replaces the projects' own commands for that check. */
function preferTargets({ checks, fallbacks, notices }: Detected, targets: Targets, bin: string[]): void {
  const lines = { ...targets.lines };
  if (!lines.test && !checks.test?.length) {
    const line = targets.check ?? targets.build;
    if (line) lines.test = line;
    if (line && !targets.check) notices.push(`No tests were found, so "${line}" stands in for them.`);
  }
  for (const [name, line] of Object.entries(lines) as [CheckName, string][]) {
    fallbacks[name] = checks[name] ?? [];
    checks[name] = [{ project: "the repo", dir: "", bin, ways: [way(line)] }];
  }
}

/** The ecosystems that a repo has a manifest of, anywhere. */
export function detectEcosystems({ paths }: Tree): Pick<Needs, "ecosystems" | "hosts"> {
  const found = ECOSYSTEMS.filter(({ marker }) => paths.some((path) => marker.test(getFileName(path))));
  return { ecosystems: found.map(({ name }) => name), hosts: found.flatMap(({ registries }) => registries) };
}

/** The root's Python environment, if the setup creates one. The repo's own commands expect it to be on PATH. */
export function findVirtualenvs(setup: readonly Command[]): string[] {
  return setup.some(({ dir, line }) => dir === "" && /\b(?:uv|poetry|venv)\b/.test(line)) ? [".venv/bin"] : [];
}

async function findProjects(ecosystem: Ecosystem, tree: Tree): Promise<FoundProject[]> {
  const markers = tree.paths.filter(
    (path) =>
      ecosystem.marker.test(getFileName(path)) &&
      !NOT_OURS.test(path.replace(/^(?:packages|apps|crates)\/[^/]+\//, "")),
  );
  const dirs = [...new Set(markers.map(getFolder))].sort((a, b) => a.length - b.length);
  const roots = new Map<string, string[] | undefined>();
  for (const dir of dirs) {
    const members = [...roots].find(([root, covered]) => covered && isUnder(dir, root))?.[1];
    if (members) members.push(dir);
    else roots.set(dir, (await ecosystem.isWorkspace(tree, dir)) ? [] : undefined);
  }
  const deepestFirst = [...roots.keys()].reverse();
  const findOwner = (path: string) =>
    ecosystem.source.test(path) ? deepestFirst.find((root) => isUnder(path, root)) : undefined;
  const tests = tree.paths.filter((path) => isTestFile(path) && ECOSYSTEMS.some(({ source }) => source.test(path)));
  const [withCode, withTests] = [new Set(tree.paths.map(findOwner)), new Set(tests.map(findOwner))];
  // A bare list of requirements is usually for a few scripts, or for the docs.
  const isHelper = (dir: string) =>
    AUXILIARY.test(dir) || markers.every((path) => getFolder(path) !== dir || getFileName(path) === "requirements.txt");
  const isSecondary = (dir: string) => tests.length > 0 && !withTests.has(dir);
  return Promise.all(
    [...roots]
      .filter(([dir]) => withCode.has(dir) && !(isSecondary(dir) && isHelper(dir)))
      .map(async ([dir, members = []]) => ({
        ...(await ecosystem.describe(tree, dir, { members, secondary: isSecondary(dir) })),
        dir,
        secondary: isSecondary(dir),
        label: `the ${ecosystem.name} project${dir && ` in ${dir}`}`,
      })),
  );
}
