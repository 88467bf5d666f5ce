import type { Command } from "commander";
import { answerAs } from "../output.js";
import { addExamples, addFormatFlags, type OutputFlags } from "../output-flags.js";
import { handleRemoteRun } from "../remote-run.js";
import { addRunCommand, withClient } from "../run-command.js";

export function addSteer(program: Command): void {
  const command = addRunCommand(program, "steer")
    .description("send guidance to a run's coder and reviewers, who read it in their next turn")
    .argument("<guidance...>", "the text to send");
  addExamples(addFormatFlags(command), "story-develop steer 3f9a1c07 'Keep the old function name.'");
  command.action(async (name: string, words: string[], flags: OutputFlags) => {
    const text = words.join(" ");
    if (await handleRemoteRun(name, flags, { act: (fleet, run) => fleet.signal(run, "steer", { text }) })) return;
    const { record, workflowId, result } = await withClient((client) => client.steer(name, text));
    const { runId, taskId } = record.plan;
    const report = { run_id: runId, task_id: taskId, workflow_id: workflowId, sent: "steer" };
    const when = result ? "when it is resumed" : "in their next turns";
    answerAs(flags, report, [`Sent. The agents of run ${runId} get it ${when}.`]);
  });
}
