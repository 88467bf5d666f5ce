import type { Command } from "commander";
import type { RunSnapshot } from "../../client/index.js";
import { EXIT } from "../../run/rules/endings.js";
import { addExamples, addOutputFlags, type OutputFlags } from "../output-flags.js";
import { handleRemoteRun } from "../remote-run.js";
import { addRunCommand } from "../run-command.js";

export function addAbandon(program: Command): void {
  const command = addRunCommand(program, "abandon").description("give up on a stopped run; its branch is kept");
  addExamples(addOutputFlags(command), "story-develop abandon 3f9a1c07");
  command.action(async (name: string, flags: OutputFlags) => {
    if (await handleRemoteRun(name, flags, { act: (fleet, run) => fleet.signal(run, "abandon") })) return;
    const { follow } = await import("../follow.js");
    const chooseExitCode = ({ phase }: RunSnapshot) => (phase === "abandoned" ? EXIT.succeeded : EXIT.failed);
    await follow(flags, { chooseExitCode }, (client) => client.abandon(name));
  });
}
