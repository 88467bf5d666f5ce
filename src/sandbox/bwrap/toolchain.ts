import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { listLoginFiles } from "../../engines/access.js";
import { exists, isInside } from "../../host/files.js";
import { getUserHome } from "../../host/home.js";
import { type Environment, listPathFolders } from "../../lib/environment.js";
import type { BwrapSandbox } from "../sandbox.js";
import { SYSTEM_FOLDERS } from "./launch.js";

/**
 * The entries beside an installation's `bin` that are mounted. Its root is not, because ~/.cargo, for one, holds
 * credentials.
 */
const BESIDE_BIN = ["lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"];
/**
 * Further entries for a JDK, Maven, Homebrew and conda. Each key is an entry that identifies that kind of installation.
 */
const ALSO_BESIDE_BIN: Record<string, RegExp> = {
  release: /^(?:release|conf|jmods|jre)$/,
  boot: /^(?:boot|conf)$/,
  Cellar: /^(?:Cellar|opt)$/,
  "conda-meta": /^(?:go|opt|x86_64-conda.*|aarch64-conda.*)$/,
};
/** Debian keeps Maven's own configuration here. */
const MAVEN_CONFIG = "/etc/maven";

/** These variables are passed from the host, so that a test suite behaves as it does in the checkout. */
const PASSED = /^(?:LANG|LC_\w+|TZ|GOROOT|JAVA_HOME|RUSTUP_HOME|LD_LIBRARY_PATH|SSL_CERT_DIR)$/;

/** The files under an installation's root that can hold a login. */
const INSTALLATION_LOGINS = [
  "etc/npmrc",
  "etc/gitconfig",
  "etc/pip.conf",
  "pip.conf",
  "lib/node_modules/npm/npmrc",
  "conf/settings.xml",
];

/**
 * Works out which of the host's files a sandbox sees: the programs on PATH and their installations, read-only.
 * `programs` are included even if they are not on PATH. PATH never causes a `hidden` folder, its contents or its
 * parents to be mounted. A `blanked` folder appears empty if it lies within an installation.
 */
export async function findHostToolchain(
  env: Environment,
  programs: Record<string, string>,
  hidden: readonly string[],
  blanked: readonly string[] = [],
): Promise<Pick<BwrapSandbox, "toolchain" | "masked" | "links" | "env">> {
  const home = getUserHome(env);
  const isSystem = (path: string) => SYSTEM_FOLDERS.some((folder) => isInside(path, folder));
  // Programs are found with their links resolved, and the home folder may be a link itself.
  const [homes, secret] = await Promise.all([addRealPaths([home]), addRealPaths(hidden)]);
  const exposes = (path: string) => path === "/tmp" || [...homes, ...secret].some((folder) => isInside(folder, path));
  const isPrivate = (path: string) => exposes(path) || secret.some((folder) => isInside(path, folder));

  const onPath = listPathFolders(env).filter((folder) => !isPrivate(folder));
  const withLinks = [
    ...onPath.filter((folder) => !isSystem(folder) || folder.includes("/local/")),
    "/etc/alternatives",
  ];
  const linked = (await Promise.all(withLinks.map(listLinkTargets))).flat();
  const folders = new Set([
    ...onPath,
    ...linked.filter((path) => !isSystem(path) && !path.startsWith("/etc/")).map(dirname),
  ]);
  const installed = await Promise.all(
    [...folders].filter((folder) => !isSystem(folder)).map((folder) => listInstallation(folder, homes)),
  );

  const links: Record<string, string> = {};
  const needed: string[] = [];
  for (const [name, path] of Object.entries(programs)) {
    const real = await realpath(path);
    links[name] = real;
    for (const file of [real, ...(await listWrappedPrograms(real))])
      needed.push(file, ...(await listInstallation(dirname(file), homes)));
  }

  const rustup = env.RUSTUP_HOME ?? join(home, ".rustup");
  const passed: Record<string, string> = (await exists(rustup)) ? { RUSTUP_HOME: rustup } : {};
  for (const [name, value] of Object.entries(env)) if (value && PASSED.test(name)) passed[name] = value;

  const named = Object.values(passed).flatMap((value) => value.split(":").filter((path) => path.startsWith("/")));
  const optional = [...installed.flat(), ...named, ...(await listLibraryFolders()), MAVEN_CONFIG].filter(
    (path) => !isPrivate(path),
  );
  const paths = [...new Set([...optional, ...needed.filter((path) => !exposes(path))])].filter(
    (path) => !isSystem(path) && !path.startsWith("/etc/ssl/certs"),
  );
  const roots = ["/usr", "/usr/local", ...[...folders, ...Object.values(links).map(dirname)].map(dirname)];
  const logins = [
    ...(await listLoginFiles(env)),
    join(home, ".cargo/credentials.toml"),
    join(MAVEN_CONFIG, "settings.xml"),
    ...roots.flatMap((root) => INSTALLATION_LOGINS.map((name) => join(root, name))),
  ];
  // Without masking, a checkout in a place such as /usr/src would be visible through the system folders.
  const covered = keepOutermost((await resolveExisting([home, ...hidden])).filter(isSystem)).filter(
    (path) => !SYSTEM_FOLDERS.includes(path),
  );
  const isCovered = (path: string) => covered.some((folder) => isInside(path, folder));
  const toolchain = [
    ...keepOutermost(paths),
    ...keepOutermost(needed.filter((path) => !exposes(path) && isCovered(path))),
  ];
  async function listVisible(candidates: readonly string[]): Promise<string[]> {
    const real = await resolveExisting(candidates);
    const mounted = await Promise.all(toolchain.map((mount) => mapThroughMount(mount, real)));
    return [...new Set([...mounted.flat(), ...real.filter((path) => isSystem(path) && !isCovered(path))])];
  }
  return {
    toolchain,
    masked: { folders: [...covered, ...(await listVisible(blanked))], files: await listVisible(logins) },
    links,
    env: { ...passed, PATH: [...new Set([...onPath, "/usr/local/bin", "/usr/bin", "/bin"])].join(":") },
  };
}

function keepOutermost(paths: readonly string[]): string[] {
  return [...new Set(paths)].filter((path) => !paths.some((other) => other !== path && isInside(path, other))).sort();
}

/** Returns the paths that exist, with their links resolved. */
async function resolveExisting(paths: readonly string[]): Promise<string[]> {
  const real = await Promise.all([...new Set(paths)].filter(existsSync).map((path) => realpath(path).catch(() => [])));
  return [...new Set(real.flat())];
}

async function addRealPaths(paths: readonly string[]): Promise<string[]> {
  return [...paths, ...(await resolveExisting(paths))];
}

/** Returns where these real paths appear under a mount, which may itself be a link. */
async function mapThroughMount(mount: string, paths: readonly string[]): Promise<string[]> {
  return (await resolveExisting([mount])).flatMap((real) =>
    paths.filter((path) => isInside(path, real)).map((path) => join(mount, relative(real, path))),
  );
}

/** Most of the links in /etc/alternatives are these, and no program needs them. */
const MANUAL_PAGE = /\.\d\w*\.gz$/;

async function listLinkTargets(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  return entries
    .filter((entry) => entry.isSymbolicLink() && !MANUAL_PAGE.test(entry.name))
    .flatMap((entry) => followLink(join(folder, entry.name)));
}

const MAX_LINKS = 8;

/**
 * Lists every path in the chain from a link to its file. The link would break if one of them were not mounted. A host
 * has hundreds of links, which are followed for every job, and synchronous calls take a tenth of the time.
 */
function followLink(link: string): string[] {
  try {
    if (!statSync(link).isFile()) return [];
    const hops = [realpathSync.native(link)];
    for (let path = link; hops.length <= MAX_LINKS && isLink(path); hops.push(path))
      path = resolve(dirname(path), readlinkSync(path));
    return hops;
  } catch {
    return [];
  }
}

function isLink(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;
}

/** Lists the folders in which the host's dynamic linker looks for libraries. */
async function listLibraryFolders(): Promise<string[]> {
  const folder = "/etc/ld.so.conf.d";
  const names = await readdir(folder).catch(() => []);
  const texts = await Promise.all(names.map((name) => readFile(join(folder, name), "utf8").catch(() => "")));
  return texts.join("\n").match(/^\/\S+/gm) ?? [];
}

const WRAPPER_BYTES = 8192;

/** Lists the programs that a small shell script names by absolute path, as installers' launchers do. */
async function listWrappedPrograms(program: string): Promise<string[]> {
  const script = (await stat(program)).size < WRAPPER_BYTES ? await readFile(program, "utf8") : "";
  if (!/^#!.*sh\b/.test(script)) return [];
  const named = (script.match(/(?<=[\s"'])\/[^\s"'$]+/g) ?? []).map(async (path) => {
    const stats = await stat(path).catch(() => undefined);
    return stats?.isFile() && stats.mode & 0o111 ? [path, await realpath(path)] : [];
  });
  return (await Promise.all(named)).flat();
}

/** Lists the paths that the programs in a folder need in order to run. */
async function listInstallation(folder: string, homes: readonly string[]): Promise<string[]> {
  const modules = folder.indexOf("/node_modules/");
  if (modules !== -1) return [folder.slice(0, modules + "/node_modules".length)];
  const root = dirname(folder);
  // A version manager's shims call programs under its root, and Go reads the sources under its root.
  if (basename(folder) === "shims" || (await exists(join(root, "src/runtime")))) return [root];
  if (basename(folder) !== "bin") return [folder];
  // ~/.local/share holds keyrings and other programs' data.
  if (homes.some((home) => root === home || root === join(home, ".local"))) return [folder, join(root, "lib")];
  const entries = await readdir(root).catch(() => []);
  const more = entries.flatMap((marker) => entries.filter((name) => ALSO_BESIDE_BIN[marker]?.test(name)));
  return [folder, ...[...BESIDE_BIN, ...more].map((name) => join(root, name))];
}
