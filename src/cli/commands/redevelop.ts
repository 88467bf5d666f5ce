import type { Command } from "commander";
import { InputError } from "../../lib/errors.js";
import { addExamples, addOutputFlags, type OutputFlags } from "../output-flags.js";
import { handleRemoteRun } from "../remote-run.js";
import { addSettingFlags, readSettingFlags } from "../setting-flags.js";

export function addRedevelop(program: Command): void {
  const command = program
    .command("redevelop")
    .description("start a story again on a new branch, reading its text and settings afresh")
    .argument("<run>", "the run to replace: its id or its task's id, or the start of either");
  addExamples(addSettingFlags(addOutputFlags(command)), "story-develop redevelop 3f9a1c07 --max-rounds 8");
  command.action(async (name: string, flags: OutputFlags & { config?: string }) => {
    const settings = await readSettingFlags(command);
    const isRemote = await handleRemoteRun(name, flags, {
      act(fleet, run) {
        if (Object.keys(settings).length > 0)
          throw new InputError(`Settings can be given only on ${run.host}, which has the run.`);
        return fleet.signal(run, "redevelop");
      },
      waitUntil: "delivered",
    });
    if (isRemote) return;
    const { follow } = await import("../follow.js");
    const options = { config: flags.config, settings };
    await follow(flags, { pausesOnInterrupt: true }, (client) => client.redevelop(name, options));
  });
}
