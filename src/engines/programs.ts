import { realpath } from "node:fs/promises";
import { dirname } from "node:path";
import { isInside } from "../host/files.js";
import { findProgram } from "../host/programs.js";
import type { Environment } from "../lib/environment.js";
import { installedFile, PINNED } from "./pinned.js";
import type { Tool } from "./rules/agents.js";

/** The host's CLIs for these tools: from PATH, else the pinned ones. */
export async function hostPrograms(tools: readonly Tool[], env: Environment): Promise<Record<string, string>> {
  const programs: Record<string, string> = {};
  for (const tool of tools) {
    const onPath = await findProgram(tool, env);
    const path = onPath && !(await isOwnCopy(onPath, tool)) ? onPath : (installedFile(PINNED[tool].program) ?? onPath);
    if (path) programs[tool] = path;
  }
  return programs;
}

/** npx puts a dependency's launcher on PATH, and without its install script that is only a placeholder. */
async function isOwnCopy(program: string, tool: Tool): Promise<boolean> {
  const manifest = installedFile(`${PINNED[tool].npmPackage}/package.json`);
  return manifest !== undefined && isInside(await realpath(program), dirname(manifest));
}
