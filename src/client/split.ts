import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { parseSplitPlan, renderEpicFiles } from "../epics/split/rules/plan.js";
import { PLANNER, PLANNER_ROUND } from "../epics/split/rules/role.js";
import { exists } from "../host/files.js";
import { getErrorCode, getErrorMessage, InputError } from "../lib/errors.js";
import { isSameStory, makeSplitTaskId } from "../run/rules/identity.js";
import type { StoryRequest } from "../run/rules/plan.js";
import { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { buildContinueCommand } from "./commands.js";
import type { StoryHandle } from "./handle.js";
import { type RunSnapshot, readSnapshot } from "./report.js";
import { buildRequest, type StoryOptions } from "./request.js";
import type { WorkflowSender } from "./task-sender.js";

export interface SplitOptions extends Omit<StoryOptions, "workDir" | "completeOnApproval"> {
  /** The folder that the epic is for. It must be empty or not exist. */
  out: string;
}

export interface SplitReport {
  folder: string;
  /** What the planner could not settle from the code. */
  questions: string[];
  stories: { file: string; title: string; depends_on: string[]; covers: string[] }[];
}

/** The file that marks a plan which has been written out. Until then, splitting the story again costs nothing. */
const WRITTEN = "plan.written";

/** Has the planner split a story. An unfinished plan of the same text is continued. `writeSplit` writes the folder. */
export async function splitStory(sender: WorkflowSender, options: SplitOptions): Promise<StoryHandle> {
  const read = await buildRequest({ ...options, settings: { ...options.settings, openPr: false } }, sender.env);
  await prepareFolder(options.out);
  const taskId = makeSplitTaskId(read.repo, read.taskId);
  const request: StoryRequest = { ...read, storyPath: null, tracker: null, taskId, mode: "split" };
  const taskDir = await TaskDir.ensure(sender.home, taskId);
  const dir = await taskDir.currentRun();
  const before = dir && (await readSnapshot(dir));
  if (!before || (before.result && !isSameStory(before.record.plan, request.story)))
    return sender.start(taskDir, before, request);
  if (before.phase === "delivered" && !dir.pruned && !(await exists(dir.file(WRITTEN)))) return sender.replay(before);
  const command = buildContinueCommand(before, request);
  return command
    ? sender.send(taskDir, before, { command, attaching: !before.result })
    : sender.start(taskDir, before, request);
}

/** Writes a finished plan's files. Undefined if the run ended without a plan. */
export async function writeSplit(run: RunSnapshot, out: string): Promise<SplitReport | undefined> {
  const dir = new RunDir(run.dir);
  const text = await dir.readHandoff(PLANNER_ROUND, PLANNER);
  if (text === undefined) return undefined;
  const { story } = run.record.plan;
  const plan = parseSplitPlan(text, story);
  await prepareFolder(out);
  for (const [name, content] of Object.entries(renderEpicFiles(plan, story)))
    await writeFile(join(out, name), content, { flag: "wx" });
  await writeFile(dir.file(WRITTEN), "");
  return {
    folder: resolve(out),
    questions: plan.questions,
    stories: plan.stories.map(({ file, story, dependsOn, covers }) => ({
      file,
      title: story.title,
      depends_on: dependsOn,
      covers,
    })),
  };
}

async function prepareFolder(out: string): Promise<void> {
  await mkdir(out, { recursive: true }).catch((error: unknown) => {
    const cause = getErrorCode(error) === "EEXIST" ? "it is a file" : getErrorMessage(error);
    throw new InputError(`Cannot create the folder ${out}: ${cause}. Choose another --out.`);
  });
  if ((await readdir(out)).some((name) => !name.startsWith(".")))
    throw new InputError(`${out} is not empty, and nothing in it is overwritten. Empty it, or choose another --out.`);
}
