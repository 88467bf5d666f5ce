import type { Command } from "commander";
import { invocation } from "../invocation.js";
import { example } from "../output-flags.js";
import { addSettingFlags, settingsFrom } from "../setting-flags.js";

export function addDaemon(program: Command): void {
  const command = program
    .command("daemon")
    .description("develop the ready Lithos tasks, labelled issues and lab issues of every project in the host's TOML")
    .option("--repo <DIR>", "serve this checkout alone, in place of the host's projects")
    .option("--agent <NAME>", "be this agent in the lab loop of that checkout's origin (with --repo: LAB_AGENT)")
    .option("--lithos-url <URL>", "the Lithos server, in place of LITHOS_URL or the host's TOML");
  example(
    addSettingFlags(command),
    "story-develop daemon --config ~/.config/story-develop/config.toml",
    "story-develop daemon --repo ~/code/lab --agent timmy",
  );

  command.action(async (flags: { config?: string; lithosUrl?: string; repo?: string; agent?: string }) => {
    const [{ runDaemon }, { settingsOfRoute }] = await Promise.all([
      import("../../daemon.js"),
      import("../route-flags.js"),
    ]);
    const own = await settingsFrom(command);
    await runDaemon({
      ...flags,
      env: invocation().env,
      readRouteSettings: async (route) => [own, await settingsOfRoute(route)],
    });
  });
}
