import type { Command } from "commander";
import { EXIT } from "../../domain/run/endings.js";
import { addOutputFlags, example, type OutputFlags } from "../output-flags.js";

export function addCancel(program: Command): void {
  const command = program
    .command("cancel")
    .description("end a working run's turns and checks; it can be resumed")
    .argument("<run>", "a run id, a task id, or the start of one");
  example(addOutputFlags(command), "story-develop cancel 3f9a1c07").action(async (name: string, flags: OutputFlags) => {
    const { follow } = await import("../follow.js");
    await follow(
      flags,
      (client) => client.cancel(name),
      () => EXIT.succeeded,
    );
  });
}
