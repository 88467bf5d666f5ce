import { realpath } from "node:fs/promises";
import type { Command } from "commander";
import type { StoryClient } from "../client/index.js";
import { InputError } from "../lib/errors.js";
import { getInvocation } from "./invocation.js";
import { say } from "./output.js";
import { addHiddenFlags } from "./output-flags.js";

const ALSO_FOR_EPICS = ["attach", "cancel", "pause", "resume"];

/** Calls `use` with a client, and then closes it. The client is imported only now, so that `--help` stays fast. */
export async function withClient<T>(use: (client: StoryClient) => Promise<T>, onNotice = say): Promise<T> {
  const { StoryClient } = await import("../client/index.js");
  const client = new StoryClient({ env: getInvocation().env, onNotice });
  return use(client).finally(() => client.close());
}

/**
 * Adds a command that acts on one existing run. Scripts pass flags such as `--repo` to every command, so it accepts
 * them as long as they agree with the run. `nameFlags` are flags that can name the run instead of the argument.
 */
export function addRunCommand(program: Command, name: string, ...nameFlags: string[]): Command {
  const command = program
    .command(name)
    .argument(
      nameFlags.length > 0 ? "[run]" : "<run>",
      `the run: its id or its task's id (or the start of either), its branch, or its story file${ALSO_FOR_EPICS.includes(name) ? "; or an epic's id or folder" : ""}`,
    );
  addHiddenFlags(
    command,
    "--repo <DIR>",
    "--sandbox <KIND>",
    "--only-tool <TOOL>",
    "-c, --config <FILE>",
    ...nameFlags,
  );
  return command.hook("preAction", () => requireFlagsMatchRun(getRunName(command), command.opts()));
}

/** Whether a command's argument names an epic, or one of an epic's stories that has no run yet. */
export function identifyEpic(name: string): Promise<"epic" | "story" | undefined> {
  return withClient(({ epics }) => epics.identify(name));
}

export function getRunName(command: Command): string {
  const { branch, story } = command.opts();
  return command.args[0] ?? branch ?? story ?? command.error("error: missing required argument 'run'");
}

async function requireFlagsMatchRun(name: string, flags: Record<string, string | undefined>): Promise<void> {
  const { repo, sandbox, onlyTool, story, branch, converge } = flags;
  // With --converge, --profile applies to the converge and not to this run.
  const profile = converge ? undefined : flags.profile;
  if (flags.host !== undefined || !(repo ?? sandbox ?? onlyTool ?? story ?? branch ?? profile)) return;
  await withClient(async (client) => {
    const findPlan = async (named: string) => (await client.inspect(named).catch(() => undefined))?.record.plan;
    const plan = await findPlan(name);
    if (!plan) return;
    const folder = repo && `${await realpath(repo).catch(() => repo)}/`;
    const agents = [plan.coder ?? [], plan.panel].flat();
    const mismatch =
      (folder && !folder.startsWith(`${plan.repo}/`) && `works on ${plan.repo}`) ||
      (sandbox && sandbox !== plan.sandbox.kind && `uses the ${plan.sandbox.kind} sandbox`) ||
      (branch && branch !== plan.branch && `is on the branch ${plan.branch}`) ||
      (story && (await findPlan(story))?.taskId !== plan.taskId && `is of the story ${plan.taskId}`) ||
      (profile && profile !== plan.settings.profile && `is judged by the ${plan.settings.profile} profile`) ||
      (onlyTool && agents.some(({ tool }) => tool !== onlyTool) && "has roles on another tool");
    if (mismatch)
      throw new InputError(`Run ${plan.runId} ${mismatch}, and that cannot be changed. Leave the flag out.`);
  });
}
