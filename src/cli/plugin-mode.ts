import { type PluginOptions, StoryClient, toRunReport } from "../client/index.js";
import { toJson } from "../host/files.js";
import { replaceFile } from "../host/replace-file.js";
import { type CommandBehavior, follow } from "./follow.js";
import { invocation } from "./invocation.js";
import { answer, answerJson, say } from "./output.js";
import type { OutputFlags } from "./output-flags.js";

/** `run --task-json`: one call by a runner, which reads the result file and the exit code. */
export async function runAsPlugin(options: PluginOptions, flags: OutputFlags): Promise<void> {
  const client = new StoryClient({ env: invocation().env, onNotice: say });
  try {
    const call = await client.plugin(options);
    const replayed = await call.replay();
    if (!replayed) {
      const behavior: CommandBehavior = {
        pauses: true,
        plugin: call,
        afterwards: (_, run) => call.conclude(run).then(() => []),
      };
      return await follow(flags, behavior, () => call.start());
    }
    const run = await client.inspect(replayed.run_id ?? call.taskId).catch(() => undefined);
    const json = { ...toRunReport(call.taskId, run), develop_status: "approved", ...replayed };
    const said = `Task ${call.taskId} has succeeded already${replayed.pr_url ? `, as ${replayed.pr_url}` : ""}. Nothing is spent.`;
    (flags.json ? say : answer)(said);
    if (flags.json) answerJson(json);
    if (flags.jsonOut) await replaceFile(flags.jsonOut, toJson(json));
  } finally {
    await client.close();
  }
}
