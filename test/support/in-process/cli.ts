// Runs a command line in the test's own process, with the result that execa gives for a child process.
import { EventEmitter } from "node:events";
import { PassThrough, Readable } from "node:stream";
import { withInvocation } from "../../../src/cli/invocation.js";
import { runProgram } from "../../../src/cli/program.js";

function captured() {
  const stream = new PassThrough({ encoding: "utf8" });
  let text = "";
  stream.on("data", (chunk) => {
    text += chunk;
  });
  return { stream, text: () => text.replace(/\n$/, "") };
}

export function runInProcess(args, { env, input = "" }) {
  const signals = new EventEmitter();
  const [stdout, stderr] = [captured(), captured()];
  const invocation = {
    env: Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined)),
    stdin: Readable.from([Buffer.from(input)]),
    stdout: stdout.stream,
    stderr: stderr.stream,
    exitCode: 0,
    on: (signal, listener) => signals.on(signal, listener),
    exit() {
      throw new Error("A command that exits at once needs a process of its own.");
    },
  };
  async function run() {
    await withInvocation(invocation, () => runProgram(args));
    await new Promise(setImmediate);
    return { exitCode: invocation.exitCode ?? 0, stdout: stdout.text(), stderr: stderr.text() };
  }
  function kill(signal = "SIGTERM") {
    if (!signals.emit(signal)) throw new Error(`The command does not handle ${signal}. Start it with world.spawn.`);
  }
  return Object.assign(run(), { stdout: stdout.stream, stderr: stderr.stream, kill });
}
