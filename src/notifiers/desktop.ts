import { execa } from "execa";
import { findProgram } from "../host/programs.js";
import { pickBasicVariables } from "../lib/environment.js";
import { clip, toOneLine } from "../lib/text.js";
import { type Notifier, PROGRAM_OPTIONS } from "./notifier.js";

/** The text is passed as arguments, so that none of it is interpreted as script. */
const APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

/** Shows a desktop notification. It is on by default, so a host without a desktop is not an error. */
export const showOnDesktop: Notifier = async (notice, config, env) => {
  if (!config.desktop_toast) return;
  const title = `story-develop: ${clip(toOneLine(notice.story_title), 80)}`;
  const body = clip(toOneLine(notice.summary), 300);
  const [name, args] =
    process.platform === "darwin"
      ? ["osascript", ["-e", APPLESCRIPT, title, body]]
      : ["notify-send", ["--app-name=story-develop", "--", title, escapeMarkup(body)]];
  const program = await findProgram(name, env);
  const session = { DBUS_SESSION_BUS_ADDRESS: env.DBUS_SESSION_BUS_ADDRESS };
  if (program) await execa(program, args, { ...PROGRAM_OPTIONS, env: { ...pickBasicVariables(env), ...session } });
};

/** Without this, a notification's body could show links and images. */
function escapeMarkup(text: string): string {
  return text.replaceAll("\\", "\\\\").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
