import type { Command } from "commander";
import { answerAs } from "../output.js";
import { addExamples, type OutputFlags } from "../output-flags.js";
import { withClient } from "../run-command.js";

export function addStop(program: Command): void {
  const command = program
    .command("stop")
    .description("stop the background service (the Temporal server and worker); agent turns in progress still finish")
    .option("--json", "print the result as JSON");
  addExamples(command, "story-develop stop").action(async (flags: OutputFlags) => {
    const stopped = await withClient((client) => client.stopService());
    answerAs(flags, { stopped }, [
      stopped ? "Stopped. Open runs go on when a command next starts the service." : "The service is not running.",
    ]);
  });
}
