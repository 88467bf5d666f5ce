import { z } from "zod";
import type { CheckName } from "../../../config/rules/check-names.js";
import { getFileName, getFolder, isUnder, joinPath, type Tree } from "../../../lib/file-tree.js";
import { getText, listAt, readManifest } from "../../../lib/manifests.js";
import { tryParseJson } from "../../../lib/mapping.js";
import {
  type Requirement,
  requireAnyVersion,
  requirePinnedVersion,
  requireVersionRange,
} from "../../../toolchains/rules/requirement.js";
import { type Ecosystem, type ProjectCheck, SEMGREP, type Way, way } from "../ecosystem.js";
import { JAVASCRIPT_CODE } from "./code.js";
import { findPackageManager } from "./package-manager.js";
import { JAVASCRIPT_TESTS, NODE_REPORTER } from "./tests.js";

const strings = z.record(z.string(), z.string()).catch({});
const manifestSchema = z.object({
  scripts: strings,
  dependencies: strings,
  devDependencies: strings,
  workspaces: z.unknown().optional(),
});
type Manifest = z.infer<typeof manifestSchema>;

export function parseManifest(text: string | undefined): Manifest {
  return manifestSchema.safeParse(tryParseJson(text ?? "")).data ?? manifestSchema.parse({});
}

/** The usual script names for each check, in order of preference. */
const SCRIPTS = {
  format: ["format:write", "format:fix", "format", "fmt"],
  lint: ["lint"],
  typecheck: ["typecheck", "type-check", "check-types", "check:types", "types", "tsc"],
  test: ["test"],
  coverage: ["coverage", "test:coverage", "test:cov"],
} satisfies Partial<Record<CheckName, string[]>>;

const WITH_COVERAGE: Record<string, string> = {
  "vitest run": "vitest run --coverage",
  jest: "jest --coverage",
  mocha: "c8 mocha",
  "node --test": "node --test --experimental-test-coverage",
};

export const node: Ecosystem = {
  name: "Node",
  registries: ["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org"],
  marker: /^package\.json$/,
  source: /(?<!\.config|rc)\.(?:[cm]?[jt]sx?|vue|svelte)$/,
  gitHubArchiveHost: "codeload.github.com",
  manifest:
    /(?:^|\/)(?:package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|yarn\.lock|bun\.lockb?|\.npmrc|\.yarnrc(?:\.yml)?|[^/]+\.prisma|patches\/.+\.patch)$/,
  tests: [JAVASCRIPT_TESTS],
  code: JAVASCRIPT_CODE,
  testReporter: NODE_REPORTER,
  installed: /(?:^|\/)(?:node_modules|\.yarn|\.pnp\.[\w.]+|\.husky|yarn\.lock|bun\.lockb?|package-lock\.json)(?:\/|$)/,

  async isWorkspace(tree, dir) {
    return (
      tree.has(joinPath(dir, "pnpm-workspace.yaml")) ||
      parseManifest(await tree.text(joinPath(dir, "package.json"))).workspaces !== undefined
    );
  },

  async describe(tree, dir, { members: memberDirs, secondary }) {
    const read = async (at: string) => ({
      dir: at,
      ...parseManifest(await tree.text(joinPath(at, "package.json"))),
      // Without --build, tsc checks nothing in the projects that a tsconfig refers to.
      references: /"references"\s*:\s*\[\s*\{/.test((await tree.text(joinPath(at, "tsconfig.json"))) ?? ""),
    });
    const root = await read(dir);
    const members = await Promise.all(memberDirs.map(read));
    const manager = await findPackageManager(tree, dir);
    const inFolder = (at: string, ...ways: Way[]): ProjectCheck => ({
      dir: at,
      ways,
      bin: [...new Set([at, dir])].map((each) => joinPath(each, "node_modules/.bin")),
    });

    const tool = (line: string | false | undefined): ProjectCheck[] => (line ? [inFolder(dir, way(line))] : []);

    function script({ dir: at, scripts }: typeof root, check: keyof typeof SCRIPTS): ProjectCheck[] {
      // `npm init` writes a test script that only fails.
      const name = SCRIPTS[check].find(
        (candidate) => scripts[candidate] && !scripts[candidate].includes("no test specified"),
      );
      if (!name) return [];
      // Without CI=true, these runners watch for changes and never exit.
      const watches = /^(?:react-scripts|craco) test$/.test(scripts[name] ?? "");
      return [
        inFolder(at, way(`${watches ? "CI=true " : ""}${manager.name} run ${name}`, `command -v ${manager.name}`)),
      ];
    }
    /** The root's script, else those of the workspaces that have one, else the usual tool. */
    function preferScript(check: keyof typeof SCRIPTS, otherwise: ProjectCheck[]): ProjectCheck[] {
      return (
        [script(root, check), members.flatMap((member) => script(member, check))].find((found) => found.length > 0) ??
        otherwise
      );
    }

    const own = tree.paths.filter((path) => isUnder(path, dir));
    const configured = (pattern: RegExp) =>
      own.some((path) => getFolder(path) === dir && pattern.test(getFileName(path)));
    const uses = (name: string) => name in root.dependencies || name in root.devDependencies;
    const biome = configured(/^biome\.jsonc?$/);
    const eslint = configured(/^(?:eslint\.config\.|\.eslintrc)/);
    const runner = ["vitest run", "jest", "mocha"].find((line) => uses(line.split(" ")[0] ?? ""));
    const builtInRunner =
      root.scripts.test?.includes("node --test") ||
      (script(root, "test").length === 0 && own.some((path) => /[._-]test\.[cm]?js$/.test(path)));
    const testCommand = runner ?? (builtInRunner ? "node --test" : undefined);
    const tests = preferScript("test", manager.name === "bun" && !runner ? tool("bun test") : tool(testCommand));
    const buildCommand =
      tests.length === 0 && !secondary && root.scripts.build ? `${manager.name} run build` : undefined;
    const coverageCommand = testCommand && WITH_COVERAGE[testCommand];
    const typechecks = (member: typeof root) =>
      script(member, "typecheck")[0] ??
      (tree.has(joinPath(member.dir, "tsconfig.json"))
        ? inFolder(member.dir, way(member.references ? "tsc --build" : "tsc --noEmit"))
        : []);
    const memberTypechecks = script(root, "typecheck").length > 0 ? [] : members.flatMap(typechecks);
    const hasDependencies = [root, ...members].some(
      (each) => Object.keys({ ...each.dependencies, ...each.devDependencies }).length > 0,
    );

    /** Adds the alternative of building first, since some test suites import the build's output. */
    function orAfterBuild(check: ProjectCheck): ProjectCheck {
      if (!root.scripts.build || check.dir !== dir) return check;
      const afterBuild = check.ways.map(({ line, probe }) => way(`${manager.name} run build && ${line}`, probe));
      return { ...check, ways: [...check.ways, ...afterBuild] };
    }
    const [install, ...otherwise] = manager.install;
    const prettier = uses("prettier") || configured(/^\.?prettier/);
    // Yarn 2 and later run no script until the project is installed.
    const installs = hasDependencies || members.length > 0 || install.includes("immutable");

    return {
      tools: [...(await readNodeVersions(tree, dir)), ...manager.tools],
      setup: installs ? [{ dir, line: install, otherwise, bin: [] }] : [],
      checks: {
        // A formatter or a linter that the repo has not chosen would impose a style on it.
        format: preferScript("format", tool(biome ? "biome format --write ." : prettier && "prettier --write .")),
        lint: preferScript("lint", tool(eslint ? "eslint ." : biome && "biome lint .")),
        typecheck: memberTypechecks.length > 0 ? memberTypechecks : [typechecks(root)].flat(),
        test: [...tests.map(orAfterBuild), ...tool(buildCommand)],
        coverage: preferScript("coverage", tool(coverageCommand)),
        sast: [inFolder(dir, SEMGREP)],
        "dep-audit": tool(hasDependencies && manager.audit),
      },
      notices: buildCommand ? [`No tests were found, so "${buildCommand}" stands in for them.`] : [],
    };
  },
};

async function readNodeVersions(tree: Tree, dir: string): Promise<Requirement[]> {
  const source = joinPath(dir, "package.json");
  const manifest = await readManifest(tree, source, "json");
  const runtime = listAt(manifest, "devEngines", "runtime").find((each) => getText(each, "name") === "node");
  return [
    ...requirePinnedVersion("node", getText(manifest, "volta", "node"), source),
    ...requireVersionRange("node", getText(runtime, "version"), source),
    ...requireVersionRange("node", getText(manifest, "engines", "node"), source),
    requireAnyVersion("node", source),
  ];
}
