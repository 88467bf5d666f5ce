import { createReadStream } from "node:fs";
import { createServer, type ServerHttp2Stream } from "node:http2";
import { Duplex, pipeline } from "node:stream";
import { PROXY_PORT, type SandboxProcess } from "../sandbox/sandbox.js";
import type { SandboxJob } from "./job.js";
import { getJobFiles } from "./job-files.js";
import type { Egress } from "./network/egress.js";
import { SandboxSocket } from "./network/sandbox-socket.js";
import type { RelaySpec } from "./relay.mjs";

const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const NO_PROXY = "localhost,127.0.0.1,::1,0.0.0.0";
const PROXY_ENV = {
  HTTP_PROXY: PROXY_URL,
  HTTPS_PROXY: PROXY_URL,
  NO_PROXY,
  http_proxy: PROXY_URL,
  https_proxy: PROXY_URL,
  no_proxy: NO_PROXY,
  // yarn 2 and later read only these.
  YARN_HTTP_PROXY: PROXY_URL,
  YARN_HTTPS_PROXY: PROXY_URL,
};

/** With the default flow-control window of 64 KB, each model request would wait for several round trips. */
const WINDOW = 1 << 20;
/** Further connections wait until one closes. */
const MAX_CONNECTIONS = 512;

export interface RelayListener {
  stdout(chunk: Buffer): void;
  stderr(chunk: Buffer): void;
  /** Bytes have passed through one of the sandbox's connections. */
  traffic(): void;
}

/**
 * Serves the supervisor's end of the relay. Resolves with the command's exit code, if the relay survives to report it.
 */
export async function serveRelay(
  sandbox: SandboxProcess,
  job: SandboxJob,
  egress: Egress,
  listener: RelayListener,
): Promise<number> {
  const spec: RelaySpec = {
    argv: job.argv,
    path: job.path ?? [],
    services: job.services ?? [],
    env: { ...PROXY_ENV, ...job.env },
    ports: egress.ports,
    homeFiles: job.homeFiles ?? {},
    certificates: await egress.certificates(),
  };

  function tunnel(stream: ServerHttp2Stream, authority = ""): void {
    stream.respond();
    const socket = new SandboxSocket(stream, listener.traffic);
    egress.accept(Number(authority.split(":")[1]), socket).catch(() => socket.destroy());
  }

  return new Promise((resolve, reject) => {
    const server = createServer({
      settings: { initialWindowSize: WINDOW, maxFrameSize: WINDOW, maxConcurrentStreams: MAX_CONNECTIONS },
      maxSessionMemory: 100,
    });
    server.on("stream", (stream, { ":method": method, ":path": path = "", ":authority": authority }) => {
      stream.on("error", () => {});
      // A stream that was closed immediately cannot be answered.
      if (stream.closed || stream.destroyed) return;
      if (method === "CONNECT") return tunnel(stream, authority);
      stream.respond();
      if (path === "/spec") stream.end(JSON.stringify(spec));
      else if (path === "/stdin") pipeline(createReadStream(getJobFiles(job.dir).input), stream, () => {});
      else if (path === "/stdout") keep(stream, listener.stdout, reject);
      else if (path === "/stderr") keep(stream, listener.stderr, reject);
      else if (/^\/exit\/\d{1,3}$/.test(path)) resolve(Number(path.slice("/exit/".length)));
    });
    const connection = Duplex.from({ readable: sandbox.stdout, writable: sandbox.stdin }).on("error", () => {});
    server.on("session", (session) => {
      session.setLocalWindowSize(4 * WINDOW);
      // When the sandbox ends, Node shuts the connection down, and then crashes if the session writes to it again.
      connection.once("end", () => session.destroy());
    });
    server.on("sessionError", () => {});
    server.emit("connection", connection);
  });
}

function keep(stream: ServerHttp2Stream, write: (chunk: Buffer) => void, fail: (error: unknown) => void): void {
  stream.on("end", () => stream.end());
  stream.on("data", (chunk: Buffer) => {
    try {
      write(chunk);
    } catch (error) {
      fail(error);
    }
  });
}
