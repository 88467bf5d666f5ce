import type { Command } from "commander";
import { answer, answerJson } from "../output.js";
import { addExamples, addFormatFlags, type OutputFlags } from "../output-flags.js";
import { handleRemoteRun } from "../remote-run.js";
import { addRunCommand, withClient } from "../run-command.js";

export function addDump(program: Command): void {
  const command = addRunCommand(program, "dump").description(
    "print a run's conversation so far: the story, the agents' handoffs, the checks and the outcome",
  );
  addExamples(addFormatFlags(command), "story-develop dump 3f9a1c07 | less");
  command.action(async (name: string, flags: OutputFlags) => {
    if (await handleRemoteRun(name, flags)) return;
    await withClient(async (client) => {
      const run = await client.inspect(name);
      const conversation = await client.conversation(run);
      if (!flags.json) return answer(conversation.trimEnd());
      const { toRunReport } = await import("../../client/index.js");
      answerJson({ ...toRunReport(run.record.plan.taskId, run), conversation, steps: run.record.steps });
    });
  });
}
