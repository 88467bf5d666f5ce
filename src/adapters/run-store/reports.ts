import { join } from "node:path";
import { prBody, prTitle } from "../../domain/pr/text.js";
import { conversationOf } from "../../domain/run/conversation.js";
import { currentStop, type RunRecord, stepsOf } from "../../domain/run/record.js";
import { resultOf } from "../../domain/run/result.js";
import { stateOf } from "../../domain/run/state.js";
import { toJson } from "../host/files.js";
import { replaceFile } from "../host/replace-file.js";
import type { RunDir } from "./run-dir.js";

/** Rewrites the files that are folds over a run's steps: state.json always, and the rest at a stop. */
export async function writeReports(dir: RunDir, run: RunRecord): Promise<void> {
  const files = new Map([[dir.file("state.json"), toJson(stateOf(run, dir.paths.worktree))]]);
  const stop = currentStop(run);
  if (stop) {
    const handoffs = new Map<string, string | undefined>();
    for (const { round, role } of stepsOf(run, "turn"))
      handoffs.set(`${round} ${role}`, await dir.readHandoff(round, role));
    const result = toJson(resultOf(run, stop, dir.paths));
    files
      .set(
        dir.paths.conversation,
        conversationOf(run, (round, role) => handoffs.get(`${round} ${role}`)),
      )
      .set(dir.paths.prText, `# ${prTitle(run.plan)}\n\n${prBody(run, stop.status)}\n`)
      .set(dir.file("result.json"), result)
      .set(join(dir.taskPath, "result.json"), result);
  }
  await Promise.all([...files].map(([path, text]) => replaceFile(path, text)));
}
