// Runs inside the sandbox, alone: it may import Node's own modules and nothing else.
// It is the sandbox's only way out. Everything travels as HTTP/2 streams over its stdin and stdout: the command to run,
// the command's input and output, and each connection made to one of the loopback ports.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:http2";
import { createServer } from "node:net";
import { constants } from "node:os";
import { Duplex, pipeline, type Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export interface RelayOrder {
  argv: string[];
  env: Record<string, string>;
  ports: number[];
}

/** How long output may keep coming after the command has exited, from processes that it left behind. */
const LINGER_MS = 300;
const COMMAND_NOT_FOUND = 127;

// Agents clear stray servers with `pkill node`, which must not take their own way out with it.
process.title = "story-relay";
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => {});

const session = connect("http://keeper", {
  createConnection: () => Duplex.from({ readable: process.stdin, writable: process.stdout }),
  settings: { initialWindowSize: 1 << 20 },
});
// With the keeper gone nobody holds the deadline, so the sandbox ends.
for (const event of ["close", "error"]) session.on(event, () => process.exit(1));
process.stdin.on("end", () => process.exit(1));

function post(path: string): Duplex {
  return session.request({ ":method": "POST", ":path": path }).on("error", () => {});
}

async function listen(port: number): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const stream = session.request({ ":method": "CONNECT", ":authority": `relay:${port}` });
    pipeline(socket, stream, () => {});
    pipeline(stream, socket, () => {});
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
}

/** Sends one of the command's outputs. Resolves when the keeper has it all. */
async function forward(output: Readable, path: string, exited: Promise<unknown>, lastWords = () => ""): Promise<void> {
  const stream = post(path);
  const received = new Promise((resolve) => stream.resume().on("close", resolve));
  output.pipe(stream, { end: false });
  const ended = new Promise((resolve) => output.on("close", resolve));
  await exited;
  // A pipe that is held back by a slow keeper still has the command's own output in it.
  for (let waits = 0; waits < 100 && !output.closed && (waits === 0 || output.isPaused()); waits++) {
    await Promise.race([ended, sleep(LINGER_MS)]);
  }
  output.unpipe(stream);
  stream.end(lastWords());
  await received;
}

const order = (await json(session.request({ ":path": "/order" }))) as RelayOrder;
await Promise.all(order.ports.map(listen));

const [program = "", ...args] = order.argv;
const child = spawn(program, args, { env: { ...process.env, ...order.env }, detached: true });
let failure = "";
const exited = new Promise<number>((resolve) => {
  child.on("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
  child.on("error", (error) => {
    failure = `${program} did not start: ${error.message}\n`;
    resolve(COMMAND_NOT_FOUND);
  });
});
pipeline(session.request({ ":path": "/stdin" }), child.stdin, () => {});
await Promise.all([forward(child.stdout, "/stdout", exited), forward(child.stderr, "/stderr", exited, () => failure)]);
post(`/exit/${await exited}`).end();
