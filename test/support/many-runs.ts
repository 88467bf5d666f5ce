import { appendFileSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { namesIn } from "./operator.js";
import { writeFiles } from "./world.js";

/** Copies a stopped run's record and its model requests, under other ids, until there are this many. */
export function multiplyRun(world, { run_dir, run_id, task_id }, count) {
  const names = ["plan.json", "state.json", ...namesIn(join(run_dir, "steps")).map((name) => `steps/${name}`)];
  const texts = names.map((name) => [name, readFileSync(join(run_dir, name), "utf8")]);
  const spend = join(world.env.STORY_DEVELOP_HOME, "spend");
  const usage = readFileSync(join(run_dir, "usage.jsonl"), "utf8");
  for (let copy = 1; copy < count; copy++) {
    const [runId, taskId] = [copy.toString(16).padStart(8, "0"), `${basename(task_id)}-${copy}`];
    const renamed = texts.map(([name, text]) => [
      `${runId}/${name}`,
      text.replaceAll(run_id, runId).replaceAll(task_id, taskId),
    ]);
    writeFiles(join(world.env.STORY_DEVELOP_HOME, "runs", taskId), { ...Object.fromEntries(renamed), current: runId });
    const requests = usage.replaceAll(run_id, runId).replaceAll(task_id, taskId).replaceAll('"id":"', `$&${copy}-`);
    appendFileSync(join(spend, namesIn(spend)[0]), requests);
  }
}
