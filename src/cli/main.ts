import { runProgram } from "./program.js";

// Do not fail when the reader closes the pipe, as `| head` does.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

await runProgram(process.argv.slice(2));
