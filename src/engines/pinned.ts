import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { packageFile } from "../host/package.js";
import type { Tool } from "./rules/agents.js";

interface PinnedCli {
  npmPackage: string;
  /** Its program, as a module specifier. */
  program: string;
}

/** The agent CLIs that ship with this package, for a host with none on PATH. */
export const PINNED: Record<Tool, PinnedCli> = {
  claude: {
    npmPackage: "@anthropic-ai/claude-code",
    // The platform's own package, because the `claude` launcher works only after its install script has run.
    program: `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`,
  },
  codex: { npmPackage: "@openai/codex", program: "@openai/codex/bin/codex.js" },
};

export async function pinnedVersion(tool: Tool): Promise<string> {
  return JSON.parse(await readFile(packageFile("package.json"), "utf8")).dependencies[PINNED[tool].npmPackage];
}

/** A file of an installed package; undefined where npm left that package out. */
export function installedFile(specifier: string): string | undefined {
  try {
    return createRequire(import.meta.url).resolve(specifier);
  } catch {
    return undefined;
  }
}
