import { readFile, realpath } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { isInside } from "../host/files.js";
import { getPackageFile } from "../host/package.js";
import { findProgram } from "../host/programs.js";
import type { Environment } from "../lib/environment.js";
import type { Program } from "./engine.js";

export async function readPinnedVersion({ npmPackage }: Program): Promise<string> {
  return JSON.parse(await readFile(getPackageFile("package.json"), "utf8")).dependencies[npmPackage];
}

/** Returns the path of the CLI on PATH, or else of the pinned one. */
export async function findHostProgram(program: Program, env: Environment): Promise<string | undefined> {
  const onPath = await findProgram(program.name, env);
  if (onPath && !(await isPinnedLauncher(onPath, program))) return onPath;
  return findInstalledFile(program.pinnedFile) ?? onPath;
}

/** npx puts a dependency's launcher on PATH. Unless its install script has run, that launcher is only a placeholder. */
async function isPinnedLauncher(path: string, { npmPackage }: Program): Promise<boolean> {
  const manifest = findInstalledFile(`${npmPackage}/package.json`);
  return manifest !== undefined && isInside(await realpath(path), dirname(manifest));
}

/** Resolves a file of an installed package. Returns undefined if npm left that package out. */
export function findInstalledFile(specifier: string): string | undefined {
  try {
    return createRequire(import.meta.url).resolve(specifier);
  } catch {
    return undefined;
  }
}
