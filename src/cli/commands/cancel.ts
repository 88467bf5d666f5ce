import type { Command } from "commander";
import { EXIT } from "../../domain/run/endings.js";
import { addOutputFlags, example, type OutputFlags } from "../output-flags.js";
import { runCommand } from "../run-command.js";

export function addCancel(program: Command): void {
  const command = runCommand(
    program,
    "cancel",
    "end a run's turns and checks now, and any re-dispatch; it can be resumed",
  );
  example(addOutputFlags(command), "story-develop cancel 3f9a1c07").action(async (name: string, flags: OutputFlags) => {
    const { follow } = await import("../follow.js");
    await follow(flags, { exitCodeOf: () => EXIT.succeeded }, (client) => client.cancel(name));
  });
}
