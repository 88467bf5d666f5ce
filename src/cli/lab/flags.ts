import { type Command, InvalidArgumentError } from "commander";
import type { LabClient } from "../../client/lab-client.js";
import { decodeText } from "../../host/decode-text.js";
import { InputError } from "../../lib/errors.js";
import { invocation } from "../invocation.js";
import { say } from "../output.js";
import { example } from "../output-flags.js";

export interface LabFlags {
  repo?: string;
  agent?: string;
  json?: boolean;
}

export interface TextFlags {
  file?: string;
}

/** Room for the longest comment, in any encoding. */
const MAX_TEXT_BYTES = 256 * 1024;

export function verb(lab: Command, name: string, description: string, shown: string): Command {
  const command = lab
    .command(name)
    .description(description)
    .option("--repo <OWNER/NAME>", "the queue, on the server that GITEA_URL names (or set LAB_REPO)")
    .option("--agent <NAME>", "who is acting (or set LAB_AGENT)", once)
    .option("--json", "print the answer as JSON");
  return example(command, `story-develop lab ${name} ${shown}`.trimEnd());
}

export function once(value: string, earlier: string | undefined): string {
  if (earlier !== undefined && earlier !== value) throw new InvalidArgumentError("Name exactly one agent.");
  return value;
}

export function wholeNumber(value: string): number {
  if (!/^#?\d{1,15}$/.test(value.trim())) throw new InvalidArgumentError("It must be a whole number.");
  return Number(value.trim().replace("#", ""));
}

export function onIssue(command: Command): Command {
  return command.argument("<issue>", "its number", wholeNumber);
}

export function underClaim(command: Command): Command {
  return onIssue(command).option(
    "--receipt <ID>",
    "refuse unless this claim still stands, where hosts share a name",
    wholeNumber,
  );
}

export function withText(command: Command, what: string): Command {
  return command.argument("[text...]", what).option("--file <FILE>", "read that from a file, or from stdin with -");
}

export async function readText(words: readonly string[], { file }: TextFlags): Promise<string> {
  const source = file ?? (words.join() === "-" ? "-" : undefined);
  if (source === undefined) return words.join(" ");
  if (file !== undefined && words.length > 0) throw new InputError("Give the text or --file, and not both.");
  if (source !== "-") return (await import("../../host/text-file.js")).readTextFile(source, MAX_TEXT_BYTES);
  let bytes = Buffer.alloc(0);
  for await (const chunk of invocation().stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_TEXT_BYTES) throw new InputError(`stdin is over the limit of ${MAX_TEXT_BYTES / 1024} KB.`);
  }
  return decodeText(bytes, "stdin");
}

export async function labClient(flags: LabFlags): Promise<LabClient> {
  const { env } = invocation();
  const { repo = env.LAB_REPO, agent = env.LAB_AGENT } = flags;
  if (!repo) throw new InputError("Name the queue, with --repo OWNER/NAME or LAB_REPO.");
  const { LabClient } = await import("../../client/lab-client.js");
  return new LabClient({ repo, agent, env, notify: (message) => say(`note: ${message}`) });
}
