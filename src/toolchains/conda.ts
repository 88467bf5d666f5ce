import { basename, join } from "node:path";
import { execa } from "execa";
import { findProgram } from "../host/programs.js";
import { type Environment, pickBasicVariables, pickProxyVariables } from "../lib/environment.js";
import { pickVersion, type Requirement } from "./rules/requirement.js";
import type { Installation } from "./rules/toolchain.js";
import type { ToolchainName } from "./rules/tools.js";
import { INSTALL_MS, installOnce } from "./store.js";

interface CondaPackage {
  name: string;
  /** The tool's home folder, relative to the conda environment. */
  home?: string;
  /** Its dependencies are not installed, because they include a second JDK. */
  withoutDependencies?: true;
}

const PACKAGES: Partial<Record<ToolchainName, CondaPackage>> = {
  node: { name: "nodejs" },
  python: { name: "python" },
  go: { name: "go-nocgo", home: "go" },
  rust: { name: "rust" },
  java: { name: "openjdk", home: "lib/jvm" },
  maven: { name: "maven", withoutDependencies: true },
  gradle: { name: "gradle", withoutDependencies: true },
  bun: { name: "bun" },
  uv: { name: "uv" },
  just: { name: "just" },
  make: { name: "make" },
};

export const CONDA_HOST = "conda.anaconda.org";
export const CONDA_FORGE = ["--override-channels", "--channel", "conda-forge"];

/** micromamba, or a program like it, on the host or in a sandbox. */
export interface Conda {
  /** Gives the JSON that lists a package's builds, or at least its `"version"` fields. */
  search(name: string): Promise<string>;
  create(folder: string, args: string[]): Promise<void>;
}

/**
 * The host's micromamba, mamba or conda, or undefined if it has none. It installs for Linux, which every sandbox runs.
 */
export async function findHostConda(store: string, env: Environment, signal: AbortSignal): Promise<Conda | undefined> {
  const programs = await Promise.all(["micromamba", "mamba", "conda"].map((name) => findProgram(name, env)));
  const program = programs.find(Boolean);
  if (!program) return undefined;
  const run = (command: string, args: string[]) =>
    execa(program, [command, ...CONDA_FORGE, ...args], {
      env: {
        ...pickBasicVariables(env),
        ...pickProxyVariables(env),
        CONDA_SUBDIR: process.arch === "arm64" ? "linux-aarch64" : "linux-64",
        ...(basename(program) === "micromamba" && { MAMBA_ROOT_PREFIX: join(store, "conda") }),
      },
      extendEnv: false,
      cancelSignal: signal,
      timeout: INSTALL_MS,
    }).catch((error: { stderr?: string; shortMessage: string }) => {
      throw new Error(`${basename(program)} ${command} failed: ${error.stderr?.trim() || error.shortMessage}`);
    });
  return {
    search: async (name) => (await run("search", ["--json", name])).stdout,
    create: async (folder, args) => void (await run("create", ["--prefix", folder, ...args])),
  };
}

interface CondaRequest {
  /** Holds a folder for each version. */
  store: string;
  conda: Conda | undefined;
  onInstall(version: string): Promise<void>;
}

/** Installs a tool from conda-forge. Gives undefined if it is not packaged there, and throws if the install fails. */
export async function installFromConda(
  requirement: Requirement,
  { store, conda, onInstall }: CondaRequest,
): Promise<Installation | undefined> {
  const known = PACKAGES[requirement.tool];
  if (!known) return undefined;
  if (!conda) throw new Error("micromamba, which would install it from conda-forge, is not on PATH");
  const listed = (await conda.search(known.name)).match(/(?<="version": *")[^"]+/g) ?? [];
  const version = pickVersion(listed, requirement);
  if (!version) throw new Error("conda-forge has no such version");
  const folder = join(store, `${requirement.tool}-${version}`);
  await installOnce(folder, async () => {
    await onInstall(version);
    const alone = known.withoutDependencies ? ["--no-deps"] : [];
    await conda.create(folder, ["--yes", "--quiet", ...alone, `${known.name}==${version}`]);
  });
  return { bin: join(folder, "bin"), home: join(folder, known.home ?? ""), from: "conda-forge", mount: folder };
}
