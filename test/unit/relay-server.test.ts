import { connect } from "node:http2";
import { Duplex, PassThrough, Writable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { serveRelay } from "../../src/supervisor/relay-server.js";
import { latch } from "../support/operator.js";

test("the supervisor survives a sandbox that dies while it is being sent a reply", async () => {
  const [stdout, toRelay] = [new PassThrough(), new PassThrough()];
  // Like the pipe to a process that has been killed, it never reports that it has been closed.
  const stdin = new Writable({ write: (chunk, _, done) => done(void toRelay.write(chunk)), final: () => {} });
  const accepted = latch();
  const egress = { ports: [], certificates: async () => [], accept: async (_, socket) => accepted.release(socket) };
  void serveRelay({ stdin, stdout }, { argv: [] }, egress, { traffic() {} });
  const fromRelay = new Writable({
    write: (chunk, _, done) => done(void (stdout.writableEnded || stdout.write(chunk))),
  });
  const relay = connect("http://supervisor", {
    createConnection: () => Duplex.from({ readable: toRelay, writable: fromRelay }),
  }).on("error", () => {});
  relay
    .request({ ":method": "CONNECT", ":authority": "model:1" })
    .on("error", () => {})
    .resume();
  const socket = (await accepted.released).on("error", () => {}).resume();
  const closed = new Promise((resolve) => socket.on("close", resolve));

  // Node throws from inside HTTP/2 if a write follows the connection's shutdown, and that would fail this run.
  stdout.end();
  for (let count = 0; count < 20; count++) {
    socket.write("more of the reply");
    await nextTurn();
  }
  await closed;
  expect(socket.destroyed).toBe(true);
  relay.destroy();
});
