import type { Command } from "commander";
import { invocation } from "../invocation.js";
import { answer, answerJson } from "../output.js";
import { example } from "../output-flags.js";

export function addStop(program: Command): void {
  const command = program
    .command("stop")
    .description("end the embedded Temporal server and its worker; a turn in progress finishes and is kept")
    .option("--json", "print the outcome as JSON");
  example(command, "story-develop stop").action(async ({ json }: { json?: boolean }) => {
    const { StoryClient } = await import("../../client/index.js");
    const stopped = await new StoryClient({ env: invocation().env }).stopService();
    if (json) answerJson({ stopped });
    else
      answer(
        stopped ? "Stopped. Open runs go on when a command next starts the service." : "The service is not running.",
      );
  });
}
