import { type Command, InvalidArgumentError } from "commander";
import type { LabClient } from "../../client/lab-client.js";
import { decodeText } from "../../host/decode-text.js";
import { InputError } from "../../lib/errors.js";
import { getInvocation } from "../invocation.js";
import { say } from "../output.js";
import { addExamples } from "../output-flags.js";

export interface LabFlags {
  repo?: string;
  agent?: string;
  json?: boolean;
  file?: string;
}

/** Enough for the longest allowed comment in any encoding. */
const MAX_TEXT_BYTES = 256 * 1024;

/** Adds a subcommand of `lab`, with the flags that they all share. `exampleArgs` ends the example in its help. */
export function addVerb(lab: Command, name: string, exampleArgs: string): Command {
  const command = lab
    .command(name)
    .option("--repo <OWNER/NAME>", "the repository that holds the queue, on the GITEA_URL server (or set LAB_REPO)")
    .option("--agent <NAME>", "the agent to act as (or set LAB_AGENT)", parseOneAgent)
    .option("--json", "print the result as JSON");
  return addExamples(command, `story-develop lab ${name} ${exampleArgs}`);
}

export function parseOneAgent(value: string, earlier: string | undefined): string {
  if (earlier !== undefined && earlier !== value) throw new InvalidArgumentError("Name exactly one agent.");
  return value;
}

export function parseWholeNumber(value: string): number {
  if (!/^#?\d{1,15}$/.test(value.trim())) throw new InvalidArgumentError("It must be a whole number.");
  return Number(value.trim().replace("#", ""));
}

/** Adds a subcommand that acts on one issue. */
export function addIssueVerb(lab: Command, name: string, exampleArgs: string): Command {
  return addVerb(lab, name, exampleArgs).argument("<issue>", "the issue's number", parseWholeNumber);
}

/** Adds a subcommand that only the agent who has claimed the issue may use. */
export function addClaimantVerb(lab: Command, name: string, exampleArgs: string): Command {
  return addIssueVerb(lab, name, exampleArgs).option(
    "--receipt <ID>",
    "refuse unless the claim with this receipt still holds; use it when hosts share an agent's name",
    parseWholeNumber,
  );
}

export function addTextArgument(command: Command, help: string): Command {
  return command
    .argument("[text...]", help)
    .option("--file <FILE>", "read the text from this file, or from stdin with -");
}

export async function readText(words: readonly string[], { file }: LabFlags): Promise<string> {
  const source = file ?? (words.join() === "-" ? "-" : undefined);
  if (source === undefined) return words.join(" ");
  if (file !== undefined && words.length > 0) throw new InputError("Give the text or --file, and not both.");
  if (source !== "-") return (await import("../../host/text-file.js")).readTextFile(source, MAX_TEXT_BYTES);
  let bytes = Buffer.alloc(0);
  for await (const chunk of getInvocation().stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_TEXT_BYTES) throw new InputError(`stdin is over the limit of ${MAX_TEXT_BYTES / 1024} KB.`);
  }
  return decodeText(bytes, "stdin");
}

export async function createLabClient(flags: LabFlags): Promise<LabClient> {
  const { env } = getInvocation();
  const { repo = env.LAB_REPO, agent = env.LAB_AGENT } = flags;
  if (!repo) throw new InputError("Name the queue, with --repo OWNER/NAME or LAB_REPO.");
  const { LabClient } = await import("../../client/lab-client.js");
  return new LabClient({ repo, agent, env, notify: (message) => say(`note: ${message}`) });
}
