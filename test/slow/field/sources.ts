// Other people's projects, fetched as source at a pinned version by each registry's own client, and kept in .cache/.
import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { findProgram, ROOT } from "../../support/programs.js";

const CACHE = join(ROOT, ".cache/field");

const findFile = (folder, pattern) =>
  join(
    folder,
    readdirSync(folder, { recursive: true, encoding: "utf8" }).find((path) => pattern.test(path)),
  );

/** Each downloads into `cwd`, and gives the archive or the folder that holds the source. */
const FETCHERS = {
  async npm(name, version, cwd) {
    await execa("npm", ["pack", `${name}@${version}`], { cwd });
    return findFile(cwd, /\.tgz$/);
  },
  async PyPI(name, version, cwd) {
    await execa("python3", ["-m", "pip", "download", "--no-deps", "--no-binary", name, `${name}==${version}`], { cwd });
    return findFile(cwd, /\.tar\.gz$/);
  },
  async "the Go proxy"(name, version, cwd) {
    const env = { GOMODCACHE: cwd, GOFLAGS: "-modcacherw" };
    const { stdout } = await execa(findProgram("go"), ["mod", "download", "-json", `${name}@v${version}`], {
      cwd: "/",
      env,
    });
    return JSON.parse(stdout).Dir;
  },
  async "crates.io"(name, version, cwd) {
    await execa("cargo", ["info", `${name}@${version}`], { cwd, env: { CARGO_HOME: cwd } });
    return findFile(cwd, /\.crate$/);
  },
  /** The upstream release, without Debian's patches. */
  async Debian(name, version, cwd) {
    const options = await debianSources();
    await execa("apt-get", [...options, "source", "--download-only", "--only-source", name], { cwd });
    const archive = readdirSync(cwd).find(
      (file) => file.startsWith(`${name}_${version}.orig.tar`) && !file.endsWith(".asc"),
    );
    if (!archive) throw new Error(`Debian no longer has ${name} ${version}: it has ${readdirSync(cwd).join(", ")}.`);
    return join(cwd, archive);
  },
};

/** Lists of Debian 12's source packages, from the machine's own mirror. */
async function debianSources() {
  const apt = join(CACHE, "apt");
  const options = [
    `Dir::State::lists=${apt}/lists`,
    `Dir::Cache=${apt}`,
    `Dir::Etc::SourceList=${apt}/sources.list`,
    "Dir::Etc::SourceParts=-",
    "APT::Sandbox::User=root",
  ].flatMap((option) => ["-o", option]);
  if (existsSync(join(apt, "updated"))) return options;
  const { stdout } = await execa("apt-get", ["indextargets", "--no-release-info", "--format", "$(REPO_URI)"]);
  mkdirSync(join(apt, "lists/partial"), { recursive: true });
  const mirror = stdout.split("\n").find((address) => address.endsWith("/debian/"));
  writeFileSync(join(apt, "sources.list"), `deb-src ${mirror} bookworm main\n`);
  await execa("apt-get", [...options, "update"]);
  writeFileSync(join(apt, "updated"), "");
  return options;
}

/** The folder with a project's source. */
export async function fetchSource({ registry, name, version }) {
  const folder = join(CACHE, `${name.replaceAll("/", "-")}-${version}`);
  if (existsSync(folder)) return folder;
  const [download, draft] = [`${folder}.download`, `${folder}.draft`];
  for (const each of [download, draft]) {
    rmSync(each, { recursive: true, force: true });
    mkdirSync(each, { recursive: true });
  }
  const source = await FETCHERS[registry](name, version, download);
  if (registry === "the Go proxy") cpSync(source, draft, { recursive: true });
  else
    await execa("tar", [
      "--extract",
      "--file",
      source,
      "--strip-components=1",
      "--no-same-owner",
      "--directory",
      draft,
    ]);
  await execa("chmod", ["-R", "u+w", draft]);
  renameSync(draft, folder);
  rmSync(download, { recursive: true, force: true });
  return folder;
}
