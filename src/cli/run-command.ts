import { realpath } from "node:fs/promises";
import { type Command, Option } from "commander";
import type { StoryClient } from "../client/index.js";
import { InputError } from "../lib/errors.js";
import { reportFailure } from "./failure.js";
import { invocation } from "./invocation.js";
import { say } from "./output.js";

interface CommandBehavior {
  /** Flags that name the run in place of the argument, or as well. */
  namedBy?: ("story" | "branch")[];
}

/** A command about one run. It takes the flags that a script passes to every command, as long as the run agrees. */
export function runCommand(
  program: Command,
  name: string,
  description: string,
  { namedBy }: CommandBehavior = {},
): Command {
  const command = program.command(name).description(description);
  command.argument(namedBy ? "[run]" : "<run>", "a run id, a task id or the start of one, a branch, or a story file");
  const naming = (namedBy ?? []).map((flag) => `--${flag} <NAME>`);
  for (const flag of ["--repo <DIR>", "--sandbox <KIND>", "--only-tool <TOOL>", ...naming])
    command.addOption(new Option(flag).hideHelp());
  return withConfigFlag(command).hook("preAction", () => requireAgreement(runNamedBy(command), command.opts()));
}

export function runNamedBy(command: Command): string {
  const { branch, story } = command.opts();
  return command.args[0] ?? branch ?? story ?? command.error("error: missing required argument 'run'");
}

async function requireAgreement(name: string, flags: Record<string, string | undefined>): Promise<void> {
  const { repo, sandbox, onlyTool, story, branch, converge } = flags;
  // With --converge, the profile is that command's.
  const profile = converge ? undefined : flags.profile;
  if (flags.host !== undefined || !(repo ?? sandbox ?? onlyTool ?? story ?? branch ?? profile)) return;
  await withClient(async (client) => {
    const findPlan = async (named: string) => (await client.inspect(named).catch(() => undefined))?.record.plan;
    const plan = await findPlan(name);
    if (!plan) return;
    const folder = repo && `${await realpath(repo).catch(() => repo)}/`;
    const differs =
      (folder && !folder.startsWith(`${plan.repo}/`) && `works on ${plan.repo}`) ||
      (sandbox && sandbox !== plan.sandbox.kind && `uses the ${plan.sandbox.kind} sandbox`) ||
      (branch && branch !== plan.branch && `is on the branch ${plan.branch}`) ||
      (story && (await findPlan(story))?.taskId !== plan.taskId && `is of the story ${plan.taskId}`) ||
      (profile && profile !== plan.settings.profile && `is judged by the ${plan.settings.profile} profile`) ||
      (onlyTool &&
        [plan.coder ?? [], plan.panel].flat().some(({ tool }) => tool !== onlyTool) &&
        "has roles on another tool");
    if (differs) throw new InputError(`Run ${plan.runId} ${differs}, and that cannot be changed. Leave the flag out.`);
  });
}

/** lithos-loom's commands all take it. Here a run has its settings with it. */
export function withConfigFlag(command: Command): Command {
  return command.addOption(new Option("-c, --config <FILE>").hideHelp());
}

export interface FormatFlags {
  json?: boolean;
}

/** `--json`, which lithos-loom spells `-f json`. */
export function addFormatFlags(command: Command): Command {
  return command
    .option("--json", "print the answer as JSON")
    .addOption(new Option("-f, --format <FORMAT>").choices(["text", "json"]).hideHelp())
    .on("option:format", (format: string) => command.setOptionValue("json", format === "json"));
}

export async function withClient(use: (client: StoryClient) => Promise<void>): Promise<void> {
  const client = new (await import("../client/index.js")).StoryClient({ env: invocation().env, onNotice: say });
  try {
    await use(client);
  } finally {
    await client.close();
  }
}

/** Reports a failure as every command does, with this exit code for bad input. */
export async function refusingWith(
  refused: number,
  { json }: FormatFlags,
  work: () => Promise<unknown>,
): Promise<void> {
  try {
    await work();
  } catch (error) {
    reportFailure(error, { json, refused });
  }
}
