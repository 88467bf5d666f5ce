import type { Command } from "commander";
import { addOutputFlags, example, type OutputFlags } from "../output-flags.js";
import { addSettingFlags, settingsFrom } from "../setting-flags.js";

export function addRedevelop(program: Command): void {
  const command = program
    .command("redevelop")
    .description("develop a story again as it is now, on a new branch")
    .argument("<run>", "a run id, a task id, or the start of one");
  example(addSettingFlags(addOutputFlags(command)), "story-develop redevelop 3f9a1c07 --max-rounds 8").action(
    async (name: string, flags: OutputFlags & { config?: string }) => {
      const { follow } = await import("../follow.js");
      const settings = await settingsFrom(command);
      await follow(flags, { pauses: true }, (client) => client.redevelop(name, { config: flags.config, settings }));
    },
  );
}
