import { runProgram } from "./program.js";

// A reader that has gone away (`| head`) is no reason to fail.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

await runProgram(process.argv.slice(2));
