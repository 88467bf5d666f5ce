import { realpath } from "node:fs/promises";
import { dirname } from "node:path";
import type { Tool } from "../../domain/agents.js";
import type { Environment } from "../../domain/environment.js";
import { InputError } from "../../domain/errors.js";
import { isInside } from "../host/files.js";
import { findProgram } from "../host/programs.js";
import { claude } from "./claude.js";
import { codex } from "./codex.js";
import type { Engine, ModelAccess } from "./engine.js";
import { installedFile } from "./pinned.js";

export const ENGINES: Record<Tool, Engine> = { claude, codex };

export async function modelAccess(tool: Tool, env: Environment): Promise<ModelAccess> {
  const access = await ENGINES[tool].access(env);
  if (!/^https?:\/\//.test(access.baseUrl) || !URL.canParse(access.baseUrl)) {
    throw new InputError(
      `The gateway for ${tool} is "${access.baseUrl}". Set its _BASE_URL variable to an http:// or https:// address.`,
    );
  }
  if (!Object.values(access.headers).every((value) => /^[ -~]+$/.test(value)))
    throw new InputError(`The credential for ${tool} has a line break or a character that no key has. Copy it again.`);
  return access;
}

/** The host's CLIs for these tools: from PATH, else the pinned ones. */
export async function hostPrograms(tools: readonly Tool[], env: Environment): Promise<Record<string, string>> {
  const programs: Record<string, string> = {};
  for (const tool of tools) {
    const onPath = await findProgram(tool, env);
    const path = onPath && !(await isOwnCopy(onPath, tool)) ? onPath : (ENGINES[tool].pinnedProgram() ?? onPath);
    if (path) programs[tool] = path;
  }
  return programs;
}

/** npx puts a dependency's launcher on PATH, and without its install script that is only a placeholder. */
async function isOwnCopy(program: string, tool: Tool): Promise<boolean> {
  const manifest = installedFile(`${ENGINES[tool].npmPackage}/package.json`);
  return manifest !== undefined && isInside(await realpath(program), dirname(manifest));
}
