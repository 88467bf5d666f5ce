import { claude } from "./claude/cli.js";
import { codex } from "./codex/cli.js";
import type { Engine } from "./engine.js";
import type { Tool } from "./rules/agents.js";

export const ENGINES: Record<Tool, Engine> = { claude, codex };
