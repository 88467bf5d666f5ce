import type { Command } from "commander";
import type { ServerOptions } from "../../trackers/rules/flags.js";
import { getInvocation } from "../invocation.js";
import { addExamples } from "../output-flags.js";
import { readRouteFlags } from "../route-flags.js";
import { addServerFlags } from "../server-flags.js";
import { addSettingFlags, readSettingFlags } from "../setting-flags.js";

export function addDaemon(program: Command): void {
  const command = program
    .command("daemon")
    .description("keep running, and develop the ready tasks, labelled issues and lab issues of every project")
    .option("--repo <DIR>", "serve only this checkout, instead of the projects in the host config file")
    .option("--agent <NAME>", "act as this agent in the lab loop of the --repo checkout's origin (or set LAB_AGENT)");
  addServerFlags(command);
  addExamples(
    addSettingFlags(command),
    "story-develop daemon --config ~/.config/story-develop/config.toml",
    "story-develop daemon --repo ~/code/lab --agent timmy",
  );

  command.action(async (flags: ServerOptions & { config?: string; repo?: string; agent?: string }) => {
    const { runDaemon } = await import("../../daemon.js");
    const settings = await readSettingFlags(command);
    await runDaemon({
      ...flags,
      env: getInvocation().env,
      readRouteSettings: async (route) => [settings, await readRouteFlags(route)],
    });
  });
}
