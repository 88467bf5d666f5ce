import type { Command } from "commander";
import { InputError } from "../../lib/errors.js";
import { elsewhere } from "../elsewhere.js";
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
      const isRemote = await elsewhere(name, flags, {
        act(fleet, run) {
          if (Object.keys(settings).length > 0)
            throw new InputError(`Settings can be given only on ${run.host}, which has the run.`);
          return fleet.signal(run, "redevelop");
        },
        follows: true,
        hopesFor: "delivered",
      });
      if (isRemote) return;
      await follow(flags, { pauses: true }, (client) => client.redevelop(name, { config: flags.config, settings }));
    },
  );
}
