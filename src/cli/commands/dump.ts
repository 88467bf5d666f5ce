import type { Command } from "commander";
import { elsewhere } from "../elsewhere.js";
import { answer, answerJson } from "../output.js";
import { example } from "../output-flags.js";
import { addFormatFlags, type FormatFlags, runCommand, withClient } from "../run-command.js";

export function addDump(program: Command): void {
  const command = runCommand(
    program,
    "dump",
    "print a run's conversation so far: the story, handoffs, checks and outcome",
  );
  example(addFormatFlags(command), "story-develop dump 3f9a1c07 | less").action(
    async (name: string, { json }: FormatFlags) => {
      if (await elsewhere(name, { json }, {})) return;
      await withClient(async (client) => {
        const run = await client.inspect(name);
        const conversation = await client.conversation(run);
        if (!json) return answer(conversation.trimEnd());
        const { toRunReport } = await import("../../client/index.js");
        answerJson({ ...toRunReport(run.record.plan.taskId, run), conversation, steps: run.record.steps });
      });
    },
  );
}
