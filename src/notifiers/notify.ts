import { execa } from "execa";
import type { DispatchConfig } from "../config/rules/host-config.js";
import { findProgram } from "../host/programs.js";
import { basicEnvironment, type Environment } from "../lib/environment.js";
import { clip, oneLine } from "../lib/text.js";

/** What `on_needs_human` reads on its stdin. */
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
  /** The commands that answer it. */
  actions: string[];
}

const COMMAND = { extendEnv: false, timeout: 60_000, reject: false, stdout: "ignore", detached: true } as const;

/** Tells a person, on the desktop and through `on_needs_human`. Gives why that command failed, if it did. */
export async function notify(
  notice: Notice,
  { on_needs_human: command, desktop_toast: onDesktop }: DispatchConfig["notifications"],
  env: Environment,
): Promise<string | undefined> {
  const input = `${JSON.stringify(notice)}\n`;
  const [result] = await Promise.all([
    command ? execa("/bin/sh", ["-c", command], { ...COMMAND, env, input }) : undefined,
    onDesktop && showOnDesktop(notice, env),
  ]);
  // The whole message would quote the command, which may hold a webhook's secret.
  return result?.failed ? `${result.shortMessage?.split(":")[0]}. ${result.stderr?.slice(-500)}` : undefined;
}

/** It does nothing on a host that has no desktop. */
async function showOnDesktop({ story_title, summary }: Notice, env: Environment): Promise<void> {
  const title = `story-develop: ${clip(oneLine(story_title), 80)}`;
  const body = clip(oneLine(summary), 300);
  const [name, args] =
    process.platform === "darwin"
      ? ["osascript", ["-e", APPLESCRIPT, title, body]]
      : ["notify-send", ["--app-name=story-develop", "--", title, escapeMarkup(body)]];
  const program = await findProgram(name, env);
  const session = { DBUS_SESSION_BUS_ADDRESS: env.DBUS_SESSION_BUS_ADDRESS };
  if (program) await execa(program, args, { ...COMMAND, env: { ...basicEnvironment(env), ...session } });
}

/** The text comes as arguments, so that none of it is read as script. */
const APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

/** A notification's body may hold links and pictures. */
function escapeMarkup(text: string): string {
  return text.replaceAll("\\", "\\\\").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
