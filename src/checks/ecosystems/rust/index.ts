import { joinPath, type Tree } from "../../../lib/file-tree.js";
import { getMapping, getText, getValue, parseManifestText, readManifest } from "../../../lib/manifests.js";
import {
  type Requirement,
  requireAnyVersion,
  requirePinnedVersion,
  requireVersionRange,
} from "../../../toolchains/rules/requirement.js";
import { type Ecosystem, ifNamed, type ProjectCheck, readCiConfig, type Way, way } from "../ecosystem.js";
import { RUST_CODE } from "./code.js";
import { RUST_TESTS } from "./tests.js";

/** The second form leaves out benchmarks, which often build only on nightly. */
const CLIPPY = ["--all-targets", "--tests"].map(
  (targets) => `cargo clippy --workspace ${targets} --keep-going --quiet`,
);

export const rust: Ecosystem = {
  name: "Rust",
  registries: ["index.crates.io", "static.crates.io"],
  marker: /^Cargo\.toml$/,
  source: /\.rs$/,
  manifest: /(?:^|\/)Cargo\.(?:toml|lock)$/,
  tests: [RUST_TESTS],
  code: RUST_CODE,
  installed: /(?:^|\/)Cargo\.lock$/,
  scratch: /(?:^|\/)target$/,

  async isWorkspace(tree, dir) {
    return "workspace" in (await readManifest(tree, joinPath(dir, "Cargo.toml"), "toml"));
  },

  async describe(tree, dir, { members }) {
    const here = (...ways: Way[]): ProjectCheck[] => [{ dir, bin: [], ways }];
    const cargo = (line: string) => way(line, `cargo ${line.split(" ")[1]} --help`);
    const paths = [dir, ...members].map((each) => joinPath(each, "Cargo.toml"));
    const manifests = await Promise.all(paths.map((path) => readManifest(tree, path, "toml")));
    const hasDependencies = manifests.some((manifest) => /dependencies":\{"/.test(JSON.stringify(manifest)));
    const oldest = manifests.flatMap((manifest, index) => {
      const version =
        getText(manifest, "package", "rust-version") ?? getText(manifest, "workspace", "package", "rust-version");
      return requireVersionRange("rust", version && `>=${version}`, paths[index] ?? "");
    });
    // A denied warning stops the build, so dependent targets would not be linted. Lints are capped to warnings, and new
    // ones are counted as failures.
    const denies = await deniesWarnings(tree, dir);
    const clippy = (line: string): Way =>
      denies ? { ...cargo(`${line} -- --cap-lints warn`), warnings: "fail" } : { ...cargo(line), warnings: "report" };
    return {
      tools: [
        ...(await readToolchainFile(tree, dir)),
        ...oldest,
        requireAnyVersion("rust", joinPath(dir, "Cargo.toml")),
      ],
      setup: [{ dir, line: "cargo fetch", bin: [] }],
      checks: {
        // rustfmt would restyle the whole of each changed file in a project that does not use it.
        format: here(
          { line: "cargo fmt --all", probe: "cargo fmt --all --check", ifInUse: true },
          ifNamed(cargo("cargo fmt --all")),
        ),
        lint: here(...CLIPPY.map(clippy)),
        test: here(cargo("cargo test --workspace --no-fail-fast")),
        coverage: here(cargo("cargo llvm-cov --workspace")),
        "dep-audit": hasDependencies ? here(cargo("cargo audit --json")) : [],
      },
    };
  },
};

async function readToolchainFile(tree: Tree, dir: string): Promise<Requirement[]> {
  const paths = [dir, ""].flatMap((at) => [joinPath(at, "rust-toolchain"), joinPath(at, "rust-toolchain.toml")]);
  const path = paths.find((each) => tree.has(each));
  if (!path) return [];
  const text = await tree.text(path);
  const toolchain = getValue(parseManifestText(text, "toml"), "toolchain");
  // The older form of the file is the channel alone.
  return requirePinnedVersion("rust", toolchain ? getText(toolchain, "channel") : text, path);
}

async function deniesWarnings(tree: Tree, dir: string): Promise<boolean> {
  const manifest = await readManifest(tree, joinPath(dir, "Cargo.toml"), "toml");
  const lints = { ...getMapping(manifest, "workspace", "lints"), ...getMapping(manifest, "lints") };
  const others = ["src/lib.rs", "src/main.rs", "Makefile", "justfile", ".cargo/config.toml"];
  const texts = await Promise.all([readCiConfig(tree), ...others.map((name) => tree.text(joinPath(dir, name)))]);
  return (
    getText(lints, "rust", "warnings") === "deny" ||
    /(?:-D|--deny)[ =",]*(?:warnings|clippy::all)|^#!\[deny\([^)]*\bwarnings\b/m.test(texts.join("\n"))
  );
}
