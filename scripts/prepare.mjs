// npm runs this after an install in a clone, before it packs, and twice to install from a git URL.
//
// For a git URL, npm first runs a second npm in a temporary clone, to install what the build needs. Under --global that
// one is global too (npm/cli#3692): it installs nothing in the clone, and links the clone where the package is to go.
// Both are put right here. package.json bundles one small dependency, because npm then unpacks nothing else until this
// is done.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, unlinkSync } from "node:fs";
import { isAbsolute, join } from "node:path";

const { env } = process;
const isGlobal = env.npm_config_global === "true" || env.npm_config_location === "global";
const isSecondNpm = env._PACOTE_NO_PREPARE_ !== undefined;
const isPacking = isAbsolute(env.npm_package_resolved ?? "");
const canBuild = () => existsSync("node_modules/.bin/tsc");

if (isGlobal && isPacking) {
  const destination = join(env.npm_config_global_prefix, "lib/node_modules", env.npm_package_name);
  if (lstatSync(destination, { throwIfNoEntry: false })?.isSymbolicLink()) {
    unlinkSync(destination);
    mkdirSync(destination);
  }
}
if (isGlobal && !isSecondNpm && !canBuild()) {
  const here = ["--global=false", "--location=project", "--prefix=."];
  execFileSync("npm", ["ci", ...here, "--include=dev", "--ignore-scripts"], { stdio: "inherit" });
}
if (canBuild()) await import("./build.mjs");
