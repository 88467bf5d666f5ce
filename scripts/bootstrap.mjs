// Installs and builds whatever is missing or out of date. It runs on a fresh clone, so it imports only Node's modules.
import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const changed = (name) => statSync(join(root, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function npm(...args) {
  console.error(`> npm ${args.join(" ")}`);
  // Onto stderr, so that the stdout of the command that follows is its own.
  const { status } = spawnSync("npm", args, { cwd: root, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

// npm's record of an install is written just before the lock file that the same install updates.
if (changed("node_modules/.package-lock.json") + 5000 < changed("package-lock.json")) npm("ci", "--include=dev");

const sources = readdirSync(join(root, "src"), { recursive: true }).map((name) => join("src", name));
if ([...sources, "package-lock.json"].some((name) => changed(name) > changed("dist/build.json")))
  npm("run", "--silent", "build");
