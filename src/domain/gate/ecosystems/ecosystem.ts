import type { CheckName, Command } from "../checks.js";
import type { Tree } from "../tree.js";

/** A way to run a check. It is usable if its probe succeeds in the sandbox. */
export interface Way {
  line: string;
  probe: string;
}

/** One project's share of a check: the first usable way. With none, the check is expected but absent. */
export interface Need extends Omit<Command, "line"> {
  ways: Way[];
  /** The project can do without it. */
  optional?: boolean;
}

export interface Project {
  /** Installs its dependencies. */
  setup: Command[];
  /** A check that is left out does not apply. */
  needs: Partial<Record<CheckName, Need[]>>;
}

export interface Ecosystem {
  name: string;
  /** Where its packages come from, unless a host has a mirror. */
  registries: string[];
  /** The names of files that make their folder a project. */
  marker: RegExp;
  /** A folder with none of these is not a project, whatever its marker says. */
  source: RegExp;
  /** Whether the project at `dir` also covers those below it. */
  isWorkspace(tree: Tree, dir: string): Promise<boolean>;
  describe(tree: Tree, dir: string, standing: Standing): Promise<Project>;
}

export interface Standing {
  /** The folders of the projects that it covers. */
  members: string[];
  /** It has no tests and the repo's other code does: a site's assets, say, or some scripts. Nothing is expected of it. */
  aside: boolean;
}

/** By default a command is usable when its program exists. */
export function way(line: string, probe = `command -v ${line.split(" ")[0]}`): Way {
  return { line, probe };
}

export const SEMGREP = way("semgrep scan --config p/default --metrics off --error --quiet --sarif");
