import { within } from "../tree.js";
import { type Ecosystem, type Need, way } from "./ecosystem.js";

export const rust: Ecosystem = {
  name: "Rust",
  registries: ["index.crates.io", "static.crates.io"],
  marker: /^Cargo\.toml$/,
  source: /\.rs$/,

  async isWorkspace(tree, dir) {
    return /^\[workspace[\].]/m.test((await tree.text(within(dir, "Cargo.toml"))) ?? "");
  },

  async describe(tree, dir, { members }) {
    const cargo = (subcommand: string, args = ""): Need[] => [
      { dir, bin: [], ways: [way(`cargo ${subcommand} ${args}`.trim(), `cargo ${subcommand} --help`)] },
    ];
    const manifests = await Promise.all([dir, ...members].map((each) => tree.text(within(each, "Cargo.toml"))));
    const hasDependencies = manifests.some((manifest) => /^\[.*dependencies(?:\]\s*\n\s*\w|\.)/m.test(manifest ?? ""));
    return {
      setup: hasDependencies ? [{ dir, line: "cargo fetch", bin: [] }] : [],
      needs: {
        format: cargo("fmt", "--all"),
        // Without -D, clippy exits 0 on everything but its few errors.
        lint: cargo("clippy", "--workspace --all-targets --keep-going --quiet -- -D warnings"),
        test: cargo("test", "--workspace"),
        coverage: cargo("llvm-cov", "--workspace"),
        "dep-audit": hasDependencies ? cargo("audit", "--json") : [],
      },
    };
  },
};
