import type { Command } from "commander";
import type { RunSnapshot } from "../../client/index.js";
import { EXIT } from "../../run/rules/endings.js";
import { elsewhere } from "../elsewhere.js";
import { addOutputFlags, example, type OutputFlags } from "../output-flags.js";
import { runCommand } from "../run-command.js";

export function addAbandon(program: Command): void {
  const command = runCommand(program, "abandon", "give a stopped run up; its branch is kept");
  example(addOutputFlags(command), "story-develop abandon 3f9a1c07").action(
    async (name: string, flags: OutputFlags) => {
      if (await elsewhere(name, flags, { act: (fleet, run) => fleet.signal(run, "abandon") })) return;
      const { follow } = await import("../follow.js");
      const chooseExitCode = ({ phase }: RunSnapshot) => (phase === "abandoned" ? EXIT.succeeded : EXIT.failed);
      await follow(flags, { chooseExitCode }, (client) => client.abandon(name));
    },
  );
}
