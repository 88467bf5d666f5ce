import type { Tool } from "../../domain/agents.js";
import { claude } from "./claude.js";
import { codex } from "./codex.js";
import type { Engine } from "./engine.js";

export const ENGINES: Record<Tool, Engine> = { claude, codex };
