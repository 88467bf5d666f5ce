import { execa } from "execa";
import { type Notifier, PROGRAM_OPTIONS } from "./notifier.js";

/** Runs the operator's `on_needs_human` command with the notice on its stdin. */
export const runCommand: Notifier = async (notice, { on_needs_human: command }, env) => {
  if (!command) return;
  const input = `${JSON.stringify(notice)}\n`;
  const result = await execa("/bin/sh", ["-c", command], { ...PROGRAM_OPTIONS, env, input });
  // execa's full message quotes the command, which may contain a webhook's secret.
  if (result.failed) throw new Error(`${result.shortMessage?.split(":")[0]}. ${result.stderr?.slice(-500)}`);
};
