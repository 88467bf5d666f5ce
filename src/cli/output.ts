import { printable } from "../lib/text.js";
import { invocation } from "./invocation.js";

/** Progress and errors go to stderr. Text from a story or an agent cannot drive the terminal. */
export function say(line: string): void {
  invocation().stderr.write(`${printable(line)}\n`);
}

/** The answer goes to stdout. */
export function answer(line: string): void {
  invocation().stdout.write(`${printable(line)}\n`);
}

export function answerJson(value: unknown): void {
  invocation().stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

export function answerAs({ json }: { json?: boolean | undefined }, value: unknown, lines: readonly string[]): void {
  if (json) answerJson(value);
  else answer(lines.join("\n"));
}
