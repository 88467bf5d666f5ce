import { Command } from "commander";
import { parse } from "shell-quote";
import type { Settings } from "../client/index.js";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { addRunFlags } from "./commands/run.js";
import { readSettingFlags } from "./setting-flags.js";

/** Reads the setting flags in the command line of a daemon route. The command itself is never run. */
export async function readRouteFlags({
  name,
  command = "",
}: {
  name: string;
  command?: string | undefined;
}): Promise<Partial<Settings>> {
  const words = parse(command.replace(/\\\r?\n/g, " "), (variable) => `$${variable}`).flatMap((word) =>
    typeof word === "string" ? word : "pattern" in word ? word.pattern : [],
  );
  // Words before the program's name belong to a launcher, such as `uv run --project DIR python -m`.
  const isOption = (word = "") => word.startsWith("--") && !word.includes("=");
  const program = words.findIndex(
    (word, index) => /^[^-]/.test(word) && /story[-_]develop/.test(word) && !isOption(words[index - 1]),
  );
  const run = addRunFlags(new Command())
    .allowExcessArguments()
    .exitOverride()
    .configureOutput({ writeErr: () => {} });
  try {
    run.parse(words.slice(program + 1), { from: "user" });
  } catch (error) {
    throw new InputError(
      `The command of the route "${name}" cannot be used: ${getErrorMessage(error).replace(/^error: /, "")}`,
    );
  }
  return readSettingFlags(run);
}
