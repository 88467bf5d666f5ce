import type { Command } from "commander";
import { answerAs } from "../output.js";
import { addExamples, addFormatFlags, type OutputFlags } from "../output-flags.js";
import { handleRemoteRun } from "../remote-run.js";
import { addRunCommand, identifyEpic, withClient } from "../run-command.js";

export function addPause(program: Command): void {
  const command = addRunCommand(program, "pause").description(
    "stop a run after the agent turns and checks in progress have finished; it can be resumed later",
  );
  addExamples(addFormatFlags(command), "story-develop pause 3f9a1c07");
  command.action(async (name: string, flags: OutputFlags) => {
    const named = await identifyEpic(name);
    if (named) {
      const { id } = await withClient(({ epics }) => epics.pause(name));
      const line =
        named === "epic"
          ? `Sent. Nothing new starts until: story-develop resume ${id}`
          : `It does not start until: story-develop resume ${name}`;
      return answerAs(flags, { epic_id: id, sent: "pause" }, [line]);
    }
    if (await handleRemoteRun(name, flags, { act: (fleet, run) => fleet.signal(run, "pause") })) return;
    const { record, workflowId } = await withClient((client) => client.pause(name));
    const { runId, taskId } = record.plan;
    const report = { run_id: runId, task_id: taskId, workflow_id: workflowId, sent: "pause" };
    answerAs(flags, report, [`Sent. Nothing new starts until: story-develop resume ${runId}`]);
  });
}
