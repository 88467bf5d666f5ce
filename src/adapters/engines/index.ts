import type { Tool } from "../../domain/agents.js";
import type { Environment } from "../../domain/environment.js";
import { InputError } from "../../domain/errors.js";
import { findProgram } from "../host/programs.js";
import { claude } from "./claude.js";
import { codex } from "./codex.js";
import type { Engine, ModelAccess } from "./engine.js";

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
    const path = (await findProgram(tool, env)) ?? ENGINES[tool].pinnedProgram();
    if (path) programs[tool] = path;
  }
  return programs;
}
