import type { Command } from "commander";
import { elsewhere } from "../elsewhere.js";
import { answer, answerJson } from "../output.js";
import { example } from "../output-flags.js";
import { addFormatFlags, type FormatFlags, runCommand, withClient } from "../run-command.js";

export function addCancel(program: Command): void {
  const command = runCommand(
    program,
    "cancel",
    "end a run's turns and checks now, and any re-dispatch; it can be resumed",
  );
  example(addFormatFlags(command), "story-develop cancel 3f9a1c07").action(
    async (name: string, { json }: FormatFlags) => {
      if (await elsewhere(name, { json }, { act: (fleet, run) => fleet.cancel(run).then(() => run), follows: true }))
        return;
      await withClient(async (client) => {
        const [{ toRunReport }, { summarise }] = await Promise.all([
          import("../../client/index.js"),
          import("../summary.js"),
        ]);
        const run = await client.cancel(name);
        if (json) answerJson(run ? toRunReport(run.record.plan.taskId, run) : { run_id: null });
        else if (run) answer(summarise(run, await client.whereIs(run.workflowId)).join("\n"));
        else answer("Cancelled before its run began. Nothing was spent.");
      });
    },
  );
}
