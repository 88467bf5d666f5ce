import type { NotificationConfig } from "../config/rules/host-config.js";
import type { Environment } from "../lib/environment.js";

/** Something that needs a person's attention. `on_needs_human` receives it as JSON. */
export interface Notice {
  gate_id: string | null;
  story_id: string;
  story_title: string;
  project: string;
  route: string | null;
  reason: string;
  summary: string;
  run_id: string | null;
  github_ref: string | null;
  /** The commands with which the operator can respond. */
  actions: string[];
}

/**
 * Sends a notice through one channel, or does nothing if `[notifications]` has that channel turned off. If it throws, the
 * message is logged, so the message must not contain a secret.
 */
export type Notifier = (notice: Notice, config: NotificationConfig, env: Environment) => Promise<void>;

/** The execa options with which a notifier runs a program. */
export const PROGRAM_OPTIONS = {
  extendEnv: false,
  timeout: 60_000,
  reject: false,
  stdout: "ignore",
  detached: true,
} as const;
