import type { Command } from "commander";

export interface OutputFlags {
  json?: boolean;
  jsonOut?: string;
  resultFile?: string;
  detach?: boolean;
}

export function addOutputFlags(command: Command): Command {
  return command
    .option("--json", "print the result as JSON; progress goes to stderr")
    .option("--json-out <FILE>", "write that JSON to a file")
    .option("--detach", "return once the run is under way");
}

export function example(command: Command, ...lines: string[]): Command {
  return command.addHelpText("after", `\nExample:\n${lines.map((line) => `  ${line}`).join("\n")}`);
}
