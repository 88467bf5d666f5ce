#!/usr/bin/env node
import { existsSync } from "node:fs";

const main = new URL("../dist/bundled/cli/main.js", import.meta.url);
if (existsSync(main)) await import(main);
else {
  console.error(
    'error: story-develop has not been built. In a clone, run "npm ci". For a git URL, make a tarball with "npm pack --ignore-scripts=false URL", and install that.',
  );
  process.exitCode = 20;
}
