import { readdir, readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { exists } from "../host/files.js";
import { getUserHome } from "../host/home.js";
import { type Environment, listPathFolders } from "../lib/environment.js";
import { pickVersion, type Requirement, readRustChannel, readVersion } from "./rules/requirement.js";
import type { Installation } from "./rules/toolchain.js";
import { getToolchainTool, type ToolchainName } from "./rules/tools.js";

/** Where each version manager keeps a tool's versions. The star is a folder for each version. */
function listVersionFolders(tool: ToolchainName, env: Environment): Record<string, string[]> {
  const home = getUserHome(env);
  const data = env.XDG_DATA_HOME ?? join(home, ".local/share");
  const names = [tool, ...(getToolchainTool(tool).aliases ?? [])];
  const shims = listPathFolders(env).filter((folder) => /pyenv\/shims$/.test(folder));
  const own: Partial<Record<ToolchainName, Record<string, string[]>>> = {
    node: {
      nvm: [`${env.NVM_DIR ?? join(home, ".nvm")}/versions/node/*`],
      fnm: [`${env.FNM_DIR ?? join(data, "fnm")}/node-versions/*/installation`],
      Volta: [`${env.VOLTA_HOME ?? join(home, ".volta")}/tools/image/node/*`],
      nodenv: [`${home}/.nodenv/versions/*`],
    },
    python: {
      pyenv: [env.PYENV_ROOT ?? join(home, ".pyenv"), ...shims.map(dirname)].map((root) => `${root}/versions/*`),
      uv: [`${data}/uv/python/*`],
    },
    go: { Go: [`${home}/sdk/*`] },
    rust: { rustup: [`${env.RUSTUP_HOME ?? join(home, ".rustup")}/toolchains/*`] },
    java: { "this host": ["/usr/lib/jvm/*", `${home}/.jdks/*`, `${home}/.gradle/jdks/*`] },
    maven: { "its wrapper": [`${home}/.m2/wrapper/dists/*/*`, `${home}/.m2/wrapper/dists/*/*/*`] },
    gradle: { "its wrapper": [`${home}/.gradle/wrapper/dists/*/*/*`] },
  };
  return {
    mise: names.map((name) => `${env.MISE_DATA_DIR ?? join(data, "mise")}/installs/${name}/*`),
    asdf: names.map(
      (name) => `${env.ASDF_DATA_DIR ?? join(home, ".asdf")}/installs/${name}/*${tool === "go" ? "/go" : ""}`,
    ),
    SDKMAN: [`${env.SDKMAN_DIR ?? join(home, ".sdkman")}/candidates/${tool}/*`],
    ...own[tool],
  };
}

/** The folders that match a pattern, each with the name that its first star matched. */
async function expand(pattern: string): Promise<{ path: string; name: string }[]> {
  const [first = "", ...rest] = pattern.split("/*");
  let found = [{ path: first, name: "" }];
  for (const suffix of rest) {
    const listed = found.map(async ({ path, name }) =>
      (await readdir(path).catch(() => [])).map((entry) => ({ path: join(path, entry) + suffix, name: name || entry })),
    );
    found = (await Promise.all(listed)).flat();
  }
  return found;
}

/** The installations of the host's version managers that seem to fit, best first. The caller probes each. */
export async function findInstalled(requirement: Requirement, env: Environment): Promise<Installation[]> {
  const { tool } = requirement;
  const byVersion = new Map<string, Installation>();
  const byChannel: Installation[] = [];
  const channel = readRustChannel(requirement) ?? (tool === "rust" ? "stable" : undefined);
  for (const [from, patterns] of Object.entries(listVersionFolders(tool, env))) {
    for (const { path, name } of (await Promise.all(patterns.map(expand))).flat()) {
      const hasBin = await exists(join(path, "bin"));
      const installation = { bin: hasBin ? join(path, "bin") : path, home: path, from };
      if (channel && new RegExp(`^${channel}-\\D`).test(basename(path))) byChannel.push(installation);
      if (/^(?:stable|beta|nightly|pypy)/.test(name) || (!hasBin && from !== "mise")) continue;
      const release = tool === "java" ? await readFile(join(path, "release"), "utf8").catch(() => "") : "";
      const version = readVersion(tool, /^JAVA_VERSION=(.*)/m.exec(release)?.[1] ?? name);
      if (version) byVersion.set(version, installation);
    }
  }
  const best = byVersion.get(pickVersion([...byVersion.keys()], requirement) ?? "");
  return requirement.range === "*" ? [...byChannel, best ?? []].flat() : [best ?? [], ...byChannel].flat();
}
