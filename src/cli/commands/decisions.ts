import type { Command } from "commander";
import type { RunSnapshot } from "../../client/index.js";
import { DECISIONS, type Decision, EXIT } from "../../domain/run/endings.js";
import { addOutputFlags, example, type OutputFlags } from "../output-flags.js";
import { addSettingFlags, settingsFrom } from "../setting-flags.js";

const reaching = (phase: RunSnapshot["phase"]) => (run: RunSnapshot) =>
  run.phase === phase ? EXIT.succeeded : EXIT.failed;

const COMMANDS: Record<Decision, { description: string; exitCodeOf?: (run: RunSnapshot) => number }> = {
  deliver: {
    description: "push a stopped run's branch as it is, and open or adopt its PR",
    exitCodeOf: reaching("delivered"),
  },
  resume: { description: "continue a stopped run on its branch and in its sessions" },
  redevelop: { description: "develop a story again as it is now, on a new branch" },
  abandon: { description: "give a stopped run up; its branch is kept", exitCodeOf: reaching("abandoned") },
};

/** The four answers to a stop. */
export function addDecisions(program: Command): void {
  for (const decision of DECISIONS) {
    const { description, exitCodeOf } = COMMANDS[decision];
    const command = addOutputFlags(
      program.command(decision).description(description).argument("<run>", "a run id, a task id, or the start of one"),
    );
    if (decision === "redevelop") addSettingFlags(command);
    example(command, `story-develop ${decision} 3f9a1c07`).action(
      async (name: string, flags: OutputFlags & { config?: string }) => {
        const { follow } = await import("../follow.js");
        const settings = await settingsFrom(command);
        await follow(flags, (client) => client.decide(name, decision, { config: flags.config, settings }), exitCodeOf);
      },
    );
  }
}
