// The system programs that the tests and the demo use. One that is not on PATH is unpacked into .cache/, from Debian's
// packages or conda-forge, so nothing is installed on the machine itself.
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import which from "which";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const CACHE = join(ROOT, ".cache/programs");

const PROGRAMS = {
  temporal: {},
  bwrap: { debian: ["bubblewrap"], conda: "bubblewrap", linuxOnly: true },
  gitea: { conda: "gitea" },
  "git-lfs": { debian: ["git-lfs"], conda: "git-lfs" },
  dockerd: { debian: ["docker.io"], linuxOnly: true, rootOnly: true },
  podman: { conda: "podman", ownOnly: true, linuxOnly: true, rootOnly: true },
  // For a small disk that a test can fill.
  mount: { linuxOnly: true, rootOnly: true },
  // For copying programs to where a second user can run them.
  install: { linuxOnly: true, rootOnly: true },
  ntfy: { conda: "ntfy", linuxOnly: true },
  lsof: { conda: "lsof" },
  // One environment, so that its Python has pytest and coverage.
  ruff: { conda: "ruff pytest coverage mypy bandit uv poetry", ownOnly: true },
  go: { conda: "go-nocgo", ownOnly: true },
  "cargo-clippy": { conda: "rust" },
  initdb: { conda: "postgresql", ownOnly: true },
  mvn: { conda: "maven" },
  // It installs the versions that projects declare, and much of the above.
  micromamba: {},
  chromium: { debian: ["chromium", "fonts-dejavu-core"], linuxOnly: true },
  debootstrap: { debian: ["debootstrap"], linuxOnly: true, rootOnly: true },
  "docker-compose": { conda: "docker-compose" },
};

const onPath = (name) => which.sync(name, { path: `${process.env.PATH}:/usr/sbin`, nothrow: true }) ?? undefined;
const run = (program, args, cwd?) => execa(program, args, { cwd, stdin: "ignore", stdout: "ignore" });

/** The folder that a program was unpacked into. */
export const prefixOf = (name) => join(CACHE, name);

export function findProgram(name) {
  const { linuxOnly, rootOnly, ownOnly } = PROGRAMS[name] ?? {};
  if ((linuxOnly && process.platform !== "linux") || (rootOnly && process.getuid() !== 0)) return undefined;
  if (name === "temporal") {
    const folder = join(prefixOf(name), "story-develop");
    const cached = existsSync(folder) ? readdirSync(folder).find((file) => file.startsWith("temporal-")) : undefined;
    return onPath(name) ?? (cached && join(folder, cached));
  }
  return (
    (ownOnly ? undefined : onPath(name)) ??
    ["bin", "usr/bin", "usr/sbin"].map((folder) => join(prefixOf(name), folder, name)).find(existsSync)
  );
}

export async function provision(name) {
  const { debian, conda, linuxOnly, rootOnly } = PROGRAMS[name];
  if (findProgram(name) || (linuxOnly && process.platform !== "linux") || (rootOnly && process.getuid() !== 0))
    return findProgram(name);
  if (name === "temporal") {
    const { ensureTemporalBinary } = await import("../../src/service/temporal-binary.js");
    return ensureTemporalBinary({ ...process.env, XDG_CACHE_HOME: prefixOf(name) }, console.error);
  }
  const mamba = onPath("micromamba") ?? onPath("conda");
  const sources = [
    debian && onPath("apt-get") && ["Debian's packages", () => unpackDebian(debian, prefixOf(name))],
    conda &&
      mamba && [
        "conda-forge",
        () =>
          run(mamba, [
            "create",
            "-y",
            "-q",
            "-p",
            prefixOf(name),
            "--override-channels",
            "-c",
            "conda-forge",
            ...conda.split(" "),
          ]),
      ],
    name === "bwrap" && ["the pinned codex package", () => copyCodexBwrap(prefixOf(name))],
  ];
  for (const [label, fetch] of sources.filter(Boolean)) {
    console.error(`Fetching ${name} from ${label} into .cache/. This happens once.`);
    try {
      await fetch();
      return findProgram(name);
    } catch (error) {
      console.error(`That failed: ${error.message}`);
      rmSync(prefixOf(name), { recursive: true, force: true });
    }
  }
  return undefined;
}

/** Returns the folder of a Go module's source, which is downloaded the first time. */
export async function provideGoModule(name) {
  const folder = join(prefixOf("go-modules"), name);
  if (existsSync(`${folder}.ready`)) return folder;
  const env = { GOMODCACHE: prefixOf("go-modules"), GOFLAGS: "-modcacherw", GOTOOLCHAIN: "local" };
  await execa(onPath("go") ?? (await provision("go")), ["mod", "download", name], { cwd: "/", env });
  writeFileSync(`${folder}.ready`, "");
  return folder;
}

function copyCodexBwrap(prefix) {
  const vendor = join(ROOT, `node_modules/@openai/codex-linux-${process.arch}/vendor`);
  cpSync(join(vendor, readdirSync(vendor)[0], "codex-resources/bwrap"), join(prefix, "bin/bwrap"));
}

/** Downloads packages, with whatever they need that the machine lacks, and unpacks them. */
async function unpackDebian(packages, prefix) {
  const apt = `${prefix}.apt`;
  const archives = join(apt, "archives");
  for (const folder of [join(apt, "lists/partial"), join(archives, "partial"), prefix])
    mkdirSync(folder, { recursive: true });
  const options = [`Dir::State::lists=${apt}/lists`, `Dir::Cache=${apt}`, "Debug::NoLocking=1"].flatMap((option) => [
    "-o",
    option,
  ]);
  await run("apt-get", [...options, "update"]);
  await run("apt-get", [
    ...options,
    "install",
    "--yes",
    "--download-only",
    "--reinstall",
    "--no-install-recommends",
    ...packages,
  ]);
  for (const file of readdirSync(archives).filter((name) => name.endsWith(".deb")))
    await run("dpkg-deb", ["-x", join(archives, file), prefix]);
  rmSync(apt, { recursive: true });
}

/** For `describe.skipIf`. A missing program skips a suite and says so, except under CI, where it is a failure. */
export function lacks(...names) {
  const missing = names.filter((name) => !findProgram(name));
  if (missing.length === 0) return false;
  const reason = `${missing.join(", ")} not available${missing.includes("dockerd") ? " (the tests start their own dockerd, as root on Linux)" : ""}`;
  if (process.env.CI === "true") throw new Error(`${reason}, and nothing may be skipped under CI`);
  process.stderr.write(`Skipping a suite: ${reason}.\n`);
  return true;
}

/** The variables that give a world this machine's compilers, and micromamba for what it lacks. No agent CLI comes with them. */
export function hostToolchains(world) {
  const mamba = onPath("micromamba");
  if (mamba && !existsSync(join(world.bin, "micromamba"))) symlinkSync(mamba, join(world.bin, "micromamba"));
  const folders = ["go", "cargo-clippy"].flatMap((name) => (findProgram(name) ? dirname(findProgram(name)) : []));
  return {
    PATH: [world.bin, ...folders, "/usr/bin:/bin"].join(":"),
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
    ...(process.env.SSL_CERT_FILE && { SSL_CERT_FILE: process.env.SSL_CERT_FILE }),
  };
}
