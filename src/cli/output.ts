import { printable } from "../lib/text.js";
import { getInvocation } from "./invocation.js";

// Lines are stripped of control characters, so that text from a story or an agent cannot drive the terminal.

/** Prints progress or an error on stderr. */
export function say(line: string): void {
  getInvocation().stderr.write(`${printable(line)}\n`);
}

/** Prints the command's result on stdout. */
export function answer(line: string): void {
  getInvocation().stdout.write(`${printable(line)}\n`);
}

export function answerJson(value: unknown): void {
  getInvocation().stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Prints `value` if the command was given `--json`, and `lines` otherwise. */
export function answerAs({ json }: { json?: boolean | undefined }, value: unknown, lines: readonly string[]): void {
  if (json) answerJson(value);
  else answer(lines.join("\n"));
}

/** Writes the file that a flag such as `--json-out` names. Does nothing if the flag was not given. */
export async function writeJsonTo(file: string | undefined, value: unknown): Promise<void> {
  if (!file) return;
  const { replaceFile } = await import("../host/replace-file.js");
  await replaceFile(file, `${JSON.stringify(value, null, 2)}\n`);
}
