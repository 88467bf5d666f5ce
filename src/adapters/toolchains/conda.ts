import { basename, join } from "node:path";
import { execa } from "execa";
import { z } from "zod";
import { basicEnvironment, type Environment, proxyEnvironment } from "../../domain/environment.js";
import { jsonIn } from "../../domain/mapping.js";
import { pickVersion, type Requirement } from "../../domain/toolchains/requirement.js";
import type { Installation } from "../../domain/toolchains/toolchain.js";
import type { ToolchainName } from "../../domain/toolchains/tools.js";
import { findProgram } from "../host/programs.js";
import { INSTALL_MS, installOnce } from "./store.js";

interface CondaPackage {
  name: string;
  /** Where its own root is in the environment. */
  home?: string;
  /** It would bring a JDK of its own. */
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

const builds = z.array(z.object({ version: z.string() }));
/** micromamba's answer, or conda's. */
const searchSchema = z.union([
  z.object({ result: z.object({ pkgs: builds }) }).transform(({ result }) => result.pkgs),
  z.record(z.string(), builds).transform((byName) => Object.values(byName).flat()),
]);

export interface CondaOrder {
  /** Holds a folder for each version. */
  store: string;
  env: Environment;
  signal: AbortSignal;
  onInstall(version: string): Promise<void>;
}

/** Installs a version from conda-forge, for Linux, as every sandbox is. Undefined if it has no such tool; throws why it could not. */
export async function installFromConda(
  requirement: Requirement,
  { store, env, signal, onInstall }: CondaOrder,
): Promise<Installation | undefined> {
  const known = PACKAGES[requirement.tool];
  if (!known) return undefined;
  const programs = await Promise.all(["micromamba", "mamba", "conda"].map((name) => findProgram(name, env)));
  const program = programs.find(Boolean);
  if (!program) throw new Error("micromamba, which would install it from conda-forge, is not on PATH");
  const conda = (command: string, args: string[]) =>
    execa(program, [command, "--override-channels", "--channel", "conda-forge", ...args], {
      env: {
        ...basicEnvironment(env),
        ...proxyEnvironment(env),
        CONDA_SUBDIR: process.arch === "arm64" ? "linux-aarch64" : "linux-64",
        ...(basename(program) === "micromamba" && { MAMBA_ROOT_PREFIX: join(store, "conda") }),
      },
      extendEnv: false,
      cancelSignal: signal,
      timeout: INSTALL_MS,
    }).catch((error: { stderr?: string; shortMessage: string }) => {
      throw new Error(`${basename(program)} ${command} failed: ${error.stderr?.trim() || error.shortMessage}`);
    });

  const listed = searchSchema.safeParse(jsonIn((await conda("search", ["--json", known.name])).stdout)).data ?? [];
  const version = pickVersion(
    listed.map((each) => each.version),
    requirement,
  );
  if (!version) throw new Error("conda-forge has no such version");
  const folder = join(store, `${requirement.tool}-${version}`);
  await installOnce(folder, async () => {
    await onInstall(version);
    const alone = known.withoutDependencies ? ["--no-deps"] : [];
    await conda("create", ["--yes", "--quiet", "--prefix", folder, ...alone, `${known.name}==${version}`]);
  });
  return { bin: join(folder, "bin"), home: join(folder, known.home ?? ""), from: "conda-forge", mount: folder };
}
