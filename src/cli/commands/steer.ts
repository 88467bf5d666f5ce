import type { Command } from "commander";
import { elsewhere } from "../elsewhere.js";
import { answer, answerJson } from "../output.js";
import { example } from "../output-flags.js";
import { addFormatFlags, type FormatFlags, runCommand, withClient } from "../run-command.js";

export function addSteer(program: Command): void {
  const command = runCommand(program, "steer", "add guidance to the next turn of a run's coder and reviewers").argument(
    "<guidance...>",
    "the text",
  );
  example(addFormatFlags(command), "story-develop steer 3f9a1c07 'Keep the old function name.'").action(
    async (name: string, words: string[], { json }: FormatFlags) => {
      if (
        await elsewhere(name, { json }, { act: (fleet, run) => fleet.signal(run, "steer", { text: words.join(" ") }) })
      )
        return;
      await withClient(async (client) => {
        const { record, workflowId, result } = await client.steer(name, words.join(" "));
        const { runId, taskId } = record.plan;
        if (json) answerJson({ run_id: runId, task_id: taskId, workflow_id: workflowId, sent: "steer" });
        else
          answer(`Sent. The agents of run ${runId} get it ${result ? "when it is resumed" : "in their next turns"}.`);
      });
    },
  );
}
