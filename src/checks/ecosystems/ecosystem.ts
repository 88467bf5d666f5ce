import type { CheckName } from "../../config/rules/check-names.js";
import type { Tree } from "../../lib/file-tree.js";
import type { Requirement } from "../../toolchains/rules/requirement.js";
import type { Command } from "../rules/checks.js";

/** A way to run a check. It is usable if its probe succeeds in the sandbox. */
export interface Way extends Pick<Command, "line" | "warnings"> {
  probe: string;
  /** Its probe asks whether the project uses the tool at all. */
  ifInUse?: boolean;
  /** The project has not chosen the tool, so it serves only a check that the operator has asked for by name. */
  ifNamed?: boolean;
}

/** One project's share of a check: the first way that works on the base commit. */
export interface Need extends Pick<Command, "dir" | "bin"> {
  ways: Way[];
}

/** A detected command that installs dependencies. */
export interface SetupStep extends Command {
  /** Tried in turn if it fails on the base commit. */
  otherwise?: string[];
  /** The project may work without it, which its checks will show. */
  optional?: boolean;
}

export interface Project {
  tools: Requirement[];
  setup: SetupStep[];
  /** A check that is left out is not in this project. */
  needs: Partial<Record<CheckName, Need[]>>;
  notices?: string[];
}

export interface Ecosystem {
  name: string;
  /** Where its packages come from, unless a host has a mirror. */
  registries: string[];
  /** The names of files that make their folder a project. */
  marker: RegExp;
  /** A folder with none of these is not a project, whatever its marker says. */
  source: RegExp;
  /** What its setup leaves in the tree that is good for any commit with the same manifests. */
  installed?: RegExp;
  /** What its setup leaves in the tree that its checks make again. */
  scratch?: RegExp;
  /** Whether the project at `dir` also covers those below it. */
  isWorkspace(tree: Tree, dir: string): Promise<boolean>;
  describe(tree: Tree, dir: string, layout: Layout): Promise<Project>;
}

export interface Layout {
  /** The folders of the projects that it covers. */
  members: string[];
  /** It has no tests and the repo's other code does: a site's assets, say. */
  secondary: boolean;
}

/** By default a command is usable when its program exists. */
export function way(line: string, probe = `command -v ${line.split(" ")[0]}`): Way {
  return { line, probe };
}

export function ifNamed(usual: Way): Way {
  return { ...usual, ifNamed: true };
}

export const SEMGREP = way("semgrep scan --config p/default --metrics off --error --quiet --sarif");

const CI_FILE = /^(?:\.(?:github|gitea|forgejo)\/workflows\/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci\/config\.yml)$/;

/** The text of the repo's CI and pre-commit files, which show what it holds itself to. */
export async function readCiConfig(tree: Tree): Promise<string> {
  const paths = tree.paths.filter((path) => CI_FILE.test(path) || path === ".pre-commit-config.yaml");
  return (await Promise.all(paths.slice(0, 50).map((path) => tree.text(path)))).join("\n");
}
