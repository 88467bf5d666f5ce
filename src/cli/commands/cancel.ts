import type { Command } from "commander";
import { answer, answerAs, answerJson } from "../output.js";
import { addExamples, addFormatFlags, type OutputFlags } from "../output-flags.js";
import { handleRemoteRun } from "../remote-run.js";
import { addRunCommand, identifyEpic, withClient } from "../run-command.js";

export function addCancel(program: Command): void {
  const command = addRunCommand(program, "cancel").description(
    "stop a run now, ending its agents, its checks and any planned retry; it can be resumed later",
  );
  addExamples(addFormatFlags(command), "story-develop cancel 3f9a1c07");
  command.action(async (name: string, flags: OutputFlags) => {
    if ((await identifyEpic(name)) === "epic") {
      const { printEpic } = await import("../follow-epic.js");
      return printEpic(flags, await withClient(({ epics }) => epics.cancel(name)));
    }
    const isRemote = await handleRemoteRun(name, flags, {
      act: (fleet, run) => fleet.cancel(run).then(() => run),
      waitUntil: "stopped",
    });
    if (isRemote) return;
    const { toRunReport } = await import("../../client/index.js");
    const { summarise } = await import("../summary.js");
    await withClient(async (client) => {
      const run = await client.cancel(name);
      if (!run) answerAs(flags, { run_id: null }, ["Cancelled before its run began. Nothing was spent."]);
      else if (flags.json) answerJson(toRunReport(run.record.plan.taskId, run));
      else answer(summarise(run, await client.whereIs(run.workflowId)).join("\n"));
    });
  });
}
