import { realpath } from "node:fs/promises";
import { type Command, Option } from "commander";
import type { StoryClient } from "../client/index.js";
import { InputError } from "../domain/errors.js";
import { reportFailure } from "./failure.js";
import { say } from "./output.js";

/** A command about one run. It takes the flags that a script passes to every command, as long as the run agrees. */
export function runCommand(program: Command, name: string, description: string): Command {
  const command = program.command(name).description(description);
  command.argument("<run>", "a run id, a task id, or the start of one");
  for (const flag of ["--repo <DIR>", "--sandbox <KIND>", "--only-tool <TOOL>"])
    command.addOption(new Option(flag).hideHelp());
  return withConfigFlag(command).hook("preAction", () => requireAgreement(command.args[0] ?? "", command.opts()));
}

async function requireAgreement(name: string, { repo, sandbox, onlyTool }: Record<string, string | undefined>) {
  if (!(repo ?? sandbox ?? onlyTool)) return;
  await withClient(async (client) => {
    const plan = (await client.inspect(name).catch(() => undefined))?.record.plan;
    if (!plan) return;
    const folder = repo && `${await realpath(repo).catch(() => repo)}/`;
    const differs =
      (folder && !folder.startsWith(`${plan.repo}/`) && `works on ${plan.repo}`) ||
      (sandbox && sandbox !== plan.sandbox.kind && `uses the ${plan.sandbox.kind} sandbox`) ||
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
  const client = new (await import("../client/index.js")).StoryClient({ onNotice: say });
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
