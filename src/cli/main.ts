import { Command, CommanderError } from "commander";
import { currentBuild } from "../adapters/host/build.js";
import { InputError, messageOf } from "../domain/errors.js";
import { EXIT } from "../domain/run/endings.js";
import { addBuildImage } from "./commands/build-image.js";
import { addCancel } from "./commands/cancel.js";
import { addConfig } from "./commands/config.js";
import { addDecisions } from "./commands/decisions.js";
import { addRun } from "./commands/run.js";
import { addStop } from "./commands/stop.js";
import { addWorker } from "./commands/worker.js";
import { say } from "./output.js";

// Commands import the client when they run, so that --help loads none of it.
const program = new Command("story-develop")
  .description("Turns a story into a reviewed branch and an open pull request, unattended.")
  .version(currentBuild().version)
  .exitOverride();
for (const add of [addRun, addDecisions, addCancel, addConfig, addWorker, addStop, addBuildImage]) add(program);

// A reader that has gone away (`| head`) is no reason to fail.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT.badInput;
  } else {
    say(`error: ${messageOf(error)}`);
    process.exitCode = error instanceof InputError ? EXIT.badInput : EXIT.failed;
  }
}
