import { type PluginOptions, type StoryClient, toRunReport } from "../client/index.js";
import { type FollowBehavior, follow } from "./follow.js";
import { answerAs, say, writeJsonTo } from "./output.js";
import type { OutputFlags } from "./output-flags.js";

/** Implements `run --task-json`, which a task runner calls. The runner reads the result file and the exit code. */
export async function runAsPlugin(client: StoryClient, options: PluginOptions, flags: OutputFlags): Promise<void> {
  const call = await client.plugin(options);
  const earlier = await call.replay();
  if (!earlier) {
    const behavior: FollowBehavior = {
      pausesOnInterrupt: true,
      plugin: call,
      afterStop: (_, run) => call.conclude(run).then(() => []),
    };
    return follow(flags, behavior, () => call.start());
  }
  const run = await client.inspect(earlier.run_id ?? call.taskId).catch(() => undefined);
  const report = { ...toRunReport(call.taskId, run), develop_status: "approved", ...earlier };
  const message = `Task ${call.taskId} has succeeded already${earlier.pr_url ? `, as ${earlier.pr_url}` : ""}. Nothing is spent.`;
  if (flags.json) say(message);
  answerAs(flags, report, [message]);
  await writeJsonTo(flags.jsonOut, report);
}
