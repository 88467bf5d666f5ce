import { type Command, Option } from "commander";
import type { AttachFlags } from "../follow-attach.js";
import { addExamples } from "../output-flags.js";
import { handleRemoteRun } from "../remote-run.js";
import { addRunCommand, identifyEpic, withClient } from "../run-command.js";

export function addAttach(program: Command): void {
  const command = addRunCommand(program, "attach")
    .description("watch a run's progress, and what its agents say and do, until it stops")
    .addOption(new Option("--once", "show the run's current state, and return").conflicts(["wait", "stream"]))
    .addOption(
      new Option("--wait", "show only the result; exit 0 only if the run is approved and delivered").conflicts(
        "stream",
      ),
    )
    .option("--stream", "print one line of JSON for each event: state, handoff or outcome")
    .option("--json", "print the result as JSON on stdout; progress goes to stderr");
  addExamples(command, "story-develop attach 3f9a1c07");
  command.action(async (name: string, flags: AttachFlags) => {
    if ((await identifyEpic(name)) === "epic") {
      if (flags.stream) command.error("error: --stream is for one story, and not for an epic");
      const { followEpic, printEpic } = await import("../follow-epic.js");
      if (flags.once) return printEpic(flags, await withClient(({ epics }) => epics.inspect(name)));
      return followEpic(flags, { ignoresOutcome: !flags.wait }, (epics) => epics.attach(name));
    }
    const waitUntil = flags.once ? undefined : flags.wait ? "delivered" : "stopped";
    if (await handleRemoteRun(name, { json: flags.json || flags.stream }, { waitUntil })) return;
    const { showRun } = await import("../follow-attach.js");
    await withClient((client) => showRun(client, name, flags));
  });
}
