import { z } from "zod";
import type { CheckName } from "../checks.js";
import { folderOf, isUnder, nameOf, type Tree, within } from "../tree.js";
import { type Ecosystem, type Need, SEMGREP, type Way, way } from "./ecosystem.js";

const strings = z.record(z.string(), z.string()).catch({});
const manifestSchema = z.object({
  scripts: strings,
  dependencies: strings,
  devDependencies: strings,
  workspaces: z.unknown().optional(),
  packageManager: z.string().catch(""),
});
type Manifest = z.infer<typeof manifestSchema>;

export function parseManifest(text: string | undefined): Manifest {
  try {
    return manifestSchema.parse(JSON.parse(text ?? "{}"));
  } catch {
    return manifestSchema.parse({});
  }
}

/** The scripts that stand for a check, best first. */
export const SCRIPTS = {
  format: ["format:write", "format:fix", "format", "fmt"],
  lint: ["lint"],
  typecheck: ["typecheck", "type-check", "check-types", "check:types", "types", "tsc"],
  test: ["test"],
  coverage: ["coverage", "test:coverage", "test:cov"],
} satisfies Partial<Record<CheckName, string[]>>;

interface Manager {
  name: string;
  install: string;
  audit: string;
}

function managerOf(tree: Tree, dir: string, { packageManager }: Manifest): Manager {
  const has = (name: string) => tree.has(within(dir, name));
  if (has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") || packageManager.startsWith("pnpm")) {
    return {
      name: "pnpm",
      install: `pnpm install ${has("pnpm-lock.yaml") ? "--frozen-lockfile" : "--no-lockfile"}`,
      audit: "pnpm audit --json",
    };
  }
  if (has(".yarnrc.yml") || /^yarn@[2-9]/.test(packageManager))
    return { name: "yarn", install: "yarn install --immutable", audit: "yarn npm audit --all --recursive" };
  if (has("yarn.lock") || packageManager.startsWith("yarn"))
    return { name: "yarn", install: "yarn install --frozen-lockfile", audit: "yarn audit" };
  if (has("package-lock.json") || has("npm-shrinkwrap.json"))
    return { name: "npm", install: "npm ci --no-audit --no-fund", audit: "npm audit --json" };
  return {
    name: "npm",
    install: "npm install --no-package-lock --no-audit --no-fund",
    audit: "npm install --package-lock-only --silent && npm audit --json",
  };
}

export const node: Ecosystem = {
  name: "Node",
  registries: ["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org"],
  marker: /^package\.json$/,
  source: /(?<!\.config|rc)\.(?:[cm]?[jt]sx?|vue|svelte)$/,

  async isWorkspace(tree, dir) {
    return (
      tree.has(within(dir, "pnpm-workspace.yaml")) ||
      parseManifest(await tree.text(within(dir, "package.json"))).workspaces !== undefined
    );
  },

  async describe(tree, dir, { members: memberDirs }) {
    const read = async (at: string) => ({
      dir: at,
      ...parseManifest(await tree.text(within(at, "package.json"))),
      // Without --build, tsc checks nothing in the projects that a tsconfig refers to.
      references: /"references"\s*:\s*\[\s*\{/.test((await tree.text(within(at, "tsconfig.json"))) ?? ""),
    });
    const root = await read(dir);
    const members = await Promise.all(memberDirs.map(read));
    const manager = managerOf(tree, dir, root);
    const need = (at: string, ...ways: Way[]): Need => ({
      dir: at,
      ways,
      bin: [...new Set([at, dir])].map((each) => within(each, "node_modules/.bin")),
    });

    function script({ dir: at, scripts }: typeof root, check: keyof typeof SCRIPTS): Need[] {
      // `npm init` writes a test script that only fails.
      const name = SCRIPTS[check].find(
        (candidate) => scripts[candidate] && !scripts[candidate].includes("no test specified"),
      );
      return name ? [need(at, way(`${manager.name} run ${name}`))] : [];
    }
    /** The root's script, else those of the workspaces that have one, else the usual tool. */
    function scripted(check: keyof typeof SCRIPTS, otherwise: Need[]): Need[] {
      return (
        [script(root, check), members.flatMap((member) => script(member, check))].find((found) => found.length > 0) ??
        otherwise
      );
    }

    const own = tree.paths.filter((path) => isUnder(path, dir));
    const configured = (pattern: RegExp) => own.some((path) => folderOf(path) === dir && pattern.test(nameOf(path)));
    const uses = (name: string) => name in root.dependencies || name in root.devDependencies;
    const biome = configured(/^biome\.jsonc?$/);
    const eslint = configured(/^(?:eslint\.config\.|\.eslintrc)/);
    const runner = ["vitest run", "jest", "mocha"].find((line) => uses(line.split(" ")[0] ?? ""));
    const builtInRunner =
      root.scripts.test?.includes("node --test") ||
      (script(root, "test").length === 0 && own.some((path) => /[._-]test\.[cm]?js$/.test(path)));
    const tester = runner ?? (builtInRunner ? "node --test" : undefined);
    const measured =
      tester === "node --test"
        ? "node --test --experimental-test-coverage"
        : tester === "mocha"
          ? "c8 mocha"
          : tester && `${tester} --coverage`;
    const typechecks = (member: typeof root) =>
      script(member, "typecheck")[0] ??
      (tree.has(within(member.dir, "tsconfig.json"))
        ? need(member.dir, way(member.references ? "tsc --build" : "tsc --noEmit"))
        : []);
    const memberTypechecks = script(root, "typecheck").length > 0 ? [] : members.flatMap(typechecks);
    const hasDependencies = [root, ...members].some(
      (each) => Object.keys({ ...each.dependencies, ...each.devDependencies }).length > 0,
    );

    return {
      setup: hasDependencies ? [{ dir, line: manager.install, bin: [] }] : [],
      needs: {
        // A formatter that the repo has not chosen would impose a style on it.
        format: scripted(
          "format",
          biome
            ? [need(dir, way("biome format --write ."))]
            : uses("prettier") || configured(/^\.?prettier/)
              ? [need(dir, way("prettier --write ."))]
              : [],
        ),
        lint: scripted("lint", [need(dir, ...(eslint ? [way("eslint .")] : biome ? [way("biome lint .")] : []))]),
        typecheck: memberTypechecks.length > 0 ? memberTypechecks : [typechecks(root)].flat(),
        test: scripted("test", [need(dir, ...(tester ? [way(tester)] : []))]),
        coverage: scripted("coverage", [need(dir, ...(measured ? [way(measured)] : []))]),
        sast: [need(dir, SEMGREP)],
        "dep-audit": hasDependencies ? [need(dir, way(manager.audit))] : [],
      },
    };
  },
};
