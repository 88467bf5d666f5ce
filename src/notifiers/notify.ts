import { getErrorMessage } from "../lib/errors.js";
import { runCommand } from "./command.js";
import { showOnDesktop } from "./desktop.js";
import type { Notifier } from "./notifier.js";

/** To add a notifier, write its file and list it here. */
export const NOTIFIERS: Record<string, Notifier> = {
  command: runCommand,
  desktop: showOnDesktop,
};

/** Sends a notice through every notifier. One failure does not stop the others. Returns why any of them failed. */
export async function notify(...args: Parameters<Notifier>): Promise<string | undefined> {
  const results = await Promise.allSettled(Object.values(NOTIFIERS).map((send) => send(...args)));
  const failures = results.flatMap((result) => (result.status === "rejected" ? getErrorMessage(result.reason) : []));
  return failures.join(" ") || undefined;
}
