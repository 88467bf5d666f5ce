import { joinPath, type Tree } from "../../../lib/file-tree.js";
import { getText, listAt, readManifest } from "../../../lib/manifests.js";
import {
  type Requirement,
  requireAnyVersion,
  requirePinnedVersion,
  requireVersionRange,
} from "../../../toolchains/rules/requirement.js";

const MANAGERS = ["npm", "pnpm", "yarn", "bun"] as const;
type ManagerName = (typeof MANAGERS)[number];

const LOCK_FILES: [string, ManagerName][] = [
  ["pnpm-lock.yaml", "pnpm"],
  ["pnpm-workspace.yaml", "pnpm"],
  ["bun.lock", "bun"],
  ["bun.lockb", "bun"],
  ["yarn.lock", "yarn"],
  [".yarnrc.yml", "yarn"],
];

/** The versions of pnpm that read each version of its lock file. */
const PNPM_BY_LOCK: Record<string, string> = { 5: "7", 6: "8", 9: ">=9" };

interface PackageManager {
  name: ManagerName;
  tools: Requirement[];
  /**
   * Alternative commands, the strictest first. The looser ones are for a base commit whose lock file is out of date.
   */
  install: [string, ...string[]];
  audit: string;
}

/** The package manager that a project names, else the one whose lock file it has. */
export async function findPackageManager(tree: Tree, dir: string): Promise<PackageManager> {
  const has = (name: string) => tree.has(joinPath(dir, name));
  const source = joinPath(dir, "package.json");
  const manifest = await readManifest(tree, source, "json");
  const [named, version] = getText(manifest, "packageManager")?.split("@") ?? [];
  const [engine] = listAt(manifest, "devEngines", "packageManager");
  const name =
    MANAGERS.find((each) => each === (named ?? getText(engine, "name"))) ??
    LOCK_FILES.find(([file]) => has(file))?.[1] ??
    "npm";
  const tools = [
    ...requirePinnedVersion(name, name === named ? version : getText(manifest, "volta", name), source),
    ...requireVersionRange(name, getText(engine, "version") ?? getText(manifest, "engines", name), source),
    requireAnyVersion(name, source),
  ];
  const lockText = async (file: string) => (await tree.text(joinPath(dir, file))) ?? "";

  switch (name) {
    case "pnpm": {
      const format = /^lockfileVersion: '?(\d+)/m.exec(await lockText("pnpm-lock.yaml"))?.[1] ?? "";
      return {
        name,
        tools: [...tools, ...requireVersionRange(name, PNPM_BY_LOCK[format], joinPath(dir, "pnpm-lock.yaml"))],
        install: has("pnpm-lock.yaml")
          ? ["pnpm install --frozen-lockfile", "pnpm install --no-frozen-lockfile"]
          : ["pnpm install --no-lockfile"],
        audit: "pnpm audit --json",
      };
    }
    case "yarn": {
      const lock = await lockText("yarn.lock");
      const isModern = version ? !version.startsWith("1") : /^__metadata:/m.test(lock) || (!lock && has(".yarnrc.yml"));
      return {
        name,
        tools: [...tools, ...requireVersionRange(name, isModern ? ">=2" : "1", joinPath(dir, "yarn.lock"))],
        install: isModern
          ? ["yarn install --immutable", "yarn install --no-immutable"]
          : ["yarn install --frozen-lockfile", "yarn install"],
        audit: isModern ? "yarn npm audit --all --recursive" : "yarn audit",
      };
    }
    case "bun":
      return { name, tools, install: ["bun install --frozen-lockfile", "bun install"], audit: "bun audit" };
    case "npm": {
      const loose = "npm install --no-package-lock --no-audit --no-fund";
      const isLocked = has("package-lock.json") || has("npm-shrinkwrap.json");
      return {
        name,
        tools,
        install: isLocked
          ? ["npm ci --no-audit --no-fund", "npm install --no-audit --no-fund", `${loose} --legacy-peer-deps`]
          : [loose, `${loose} --legacy-peer-deps`],
        audit: isLocked ? "npm audit --json" : "npm install --package-lock-only --silent && npm audit --json",
      };
    }
  }
}
