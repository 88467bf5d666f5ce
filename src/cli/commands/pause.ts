import type { Command } from "commander";
import { elsewhere } from "../elsewhere.js";
import { answer, answerJson } from "../output.js";
import { example } from "../output-flags.js";
import { addFormatFlags, type FormatFlags, runCommand, withClient } from "../run-command.js";

export function addPause(program: Command): void {
  const command = runCommand(program, "pause", "stop a run once its turns and checks in progress have finished");
  example(addFormatFlags(command), "story-develop pause 3f9a1c07").action(
    async (name: string, { json }: FormatFlags) => {
      if (await elsewhere(name, { json }, { act: (fleet, run) => fleet.signal(run, "pause") })) return;
      await withClient(async (client) => {
        const { record, workflowId } = await client.pause(name);
        const { runId, taskId } = record.plan;
        if (json) answerJson({ run_id: runId, task_id: taskId, workflow_id: workflowId, sent: "pause" });
        else answer(`Sent. Nothing new starts until: story-develop resume ${runId}`);
      });
    },
  );
}
