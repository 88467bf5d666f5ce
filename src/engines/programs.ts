import type { Environment } from "../lib/environment.js";
import { ENGINES } from "./index.js";
import { findHostProgram } from "./pinned.js";
import type { Tool } from "./rules/agents.js";

/** Returns the path of each of these tools' CLIs on this host. A tool that is not installed is left out. */
export async function findHostPrograms(tools: readonly Tool[], env: Environment): Promise<Record<string, string>> {
  const programs: Record<string, string> = {};
  for (const tool of tools) {
    const path = await findHostProgram(ENGINES[tool].program, env);
    if (path) programs[tool] = path;
  }
  return programs;
}
