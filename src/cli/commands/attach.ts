import { type Command, Option } from "commander";
import type { AttachFlags } from "../attached.js";
import { elsewhere } from "../elsewhere.js";
import { example } from "../output-flags.js";
import { runCommand, withClient } from "../run-command.js";

export function addAttach(program: Command): void {
  const command = runCommand(program, "attach", "watch a run, with what its agents say and do, until it stops")
    .addOption(new Option("--once", "show where it stands, and return").conflicts(["wait", "stream"]))
    .addOption(
      new Option("--wait", "show only its end; exit 0 only if it is approved and delivered").conflicts("stream"),
    )
    .option("--stream", "print JSON lines, whose event is state, handoff or outcome")
    .option("--json", "print the result as JSON; progress goes to stderr");
  example(command, "story-develop attach 3f9a1c07").action(async (name: string, flags: AttachFlags) => {
    if (
      await elsewhere(
        name,
        { json: flags.json || flags.stream },
        { follows: !flags.once, hopesFor: flags.wait ? "delivered" : undefined },
      )
    )
      return;
    const { showRun } = await import("../attached.js");
    await withClient((client) => showRun(client, name, flags));
  });
}
