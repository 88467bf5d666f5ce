// The bridge runs beside the Temporal server in its private network as a single file, so it may import only Node's own
// modules. It starts the server, and forwards each HTTP/2 stream that arrives on stdin to one of the server's ports.

import { spawn } from "node:child_process";
import { createServer, type ServerHttp2Stream } from "node:http2";
import { connect } from "node:net";
import { Duplex, Writable } from "node:stream";

const RETRY_MS = 25;

const [program = "", ...args] = process.argv.slice(2);
spawn(program, args, { stdio: ["ignore", "ignore", "inherit"] }).on("exit", (code) => process.exit(code ?? 1));
// When this process exits, the sandbox ends and takes the server with it.
process.stdin.on("end", () => process.exit(1));

/** Connects a stream to a port. It retries, because a server that has just started is not listening yet. */
function tunnel(stream: ServerHttp2Stream, port: number): void {
  const socket = connect({ host: "127.0.0.1", port, noDelay: true });
  const tryAgain = () => setTimeout(() => stream.destroyed || tunnel(stream, port), RETRY_MS);
  socket.once("error", tryAgain).on("connect", () => {
    socket.off("error", tryAgain).on("error", () => stream.destroy());
    if (stream.destroyed) return void socket.destroy();
    stream.on("close", () => socket.destroy()).respond();
    stream.pipe(socket).pipe(stream);
  });
}

// Node's HTTP/2 reads nothing while a write is pending, so two ends with full pipes would wait for each other for ever.
const toWatchdog = new Writable({
  write(chunk, _encoding, done) {
    process.stdout.write(chunk);
    done();
  },
});

createServer({ settings: { initialWindowSize: 1 << 20 }, maxSessionMemory: 100 })
  .on("session", (session) => session.setLocalWindowSize(1 << 24))
  .on("stream", (stream, { ":authority": authority = "" }) => {
    stream.on("error", () => {});
    tunnel(stream, Number(authority.split(":")[1]));
  })
  .emit("connection", Duplex.from({ readable: process.stdin, writable: toWatchdog }));
