import type { CheckName } from "../../config/rules/check-names.js";
import type { Tree } from "../../lib/file-tree.js";
import { type Requirement, requireAnyVersion } from "../../toolchains/rules/requirement.js";

const TARGETS: Partial<Record<CheckName, string[]>> = {
  format: ["format", "fmt"],
  lint: ["lint"],
  typecheck: ["typecheck", "type-check"],
  test: ["test", "tests"],
  coverage: ["coverage"],
};

export const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];
export const JUSTFILES = ["justfile", "Justfile", ".justfile"];

const RUNNERS = [
  { tool: "make", files: MAKEFILES, rule: (name: string) => `^(?:[\\w.-]+ +)*${name}(?: +[\\w.-]+)* *::?(?!=)` },
  // A recipe whose parameters all have defaults can be run without any.
  { tool: "just", files: JUSTFILES, rule: (name: string) => `^@?${name}(?: +(?:\\*\\$?\\w+|\\$?\\w+=\\S+))* *:(?!=)` },
] as const;

export interface Targets {
  tools: Requirement[];
  /** The command for each check that the root's Makefile or justfile has a target for. */
  lines: Partial<Record<CheckName, string>>;
  /** A `check` target and a build target, which are used if the repo has no tests. */
  check?: string | undefined;
  build?: string | undefined;
}

export async function readTargets(tree: Tree): Promise<Targets> {
  const targets: Targets = { tools: [], lines: {} };
  for (const { tool, files, rule } of RUNNERS) {
    const path = files.find((name) => tree.has(name));
    if (!path) continue;
    const text = (await tree.text(path)) ?? "";
    function findLine(names: readonly string[]): string | undefined {
      const target = names.find((name) => new RegExp(rule(name), "m").test(text));
      return target && `${tool} ${target}`;
    }
    for (const [check, names] of Object.entries(TARGETS) as [CheckName, string[]][]) {
      const line = findLine(names);
      if (line) targets.lines[check] ??= line;
    }
    targets.check ??= findLine(["check"]);
    targets.build ??= findLine(["build", "all"]);
    targets.tools.push(requireAnyVersion(tool, path));
  }
  return targets;
}
