// npm runs this after an install in a clone, before it packs, and to install from a git URL.
import { existsSync } from "node:fs";

// npm passes --global on to its install in the temporary clone, which then has nothing to build with.
if (process.env.npm_config_global && process.env._PACOTE_NO_PREPARE_) {
  console.error('npm cannot build a git URL under --global. Run: npm install --global "$(npm pack --silent URL)"');
  process.exit(1);
}
if (existsSync("node_modules/.bin/tsc")) await import("./build.mjs");
