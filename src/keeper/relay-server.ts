import { createReadStream } from "node:fs";
import { createServer, type ServerHttp2Stream } from "node:http2";
import { connect } from "node:net";
import { Duplex, pipeline } from "node:stream";
import { jobFiles } from "../adapters/run-store/job-files.js";
import type { SandboxProcess } from "../adapters/sandboxes/sandbox.js";
import { GATEWAY_PORT, type Job, PROXY_PORT } from "./job.js";
import type { RelayOrder } from "./relay.mjs";

const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const NO_PROXY = "localhost,127.0.0.1,::1";
const PROXY_ENV = {
  ...{ HTTP_PROXY: PROXY_URL, HTTPS_PROXY: PROXY_URL, NO_PROXY },
  ...{ http_proxy: PROXY_URL, https_proxy: PROXY_URL, no_proxy: NO_PROXY },
};

export interface RelayListener {
  stdout(chunk: Buffer): void;
  stderr(chunk: Buffer): void;
  /** Bytes have passed through one of the sandbox's connections. */
  traffic(): void;
}

/** The keeper's end of the relay. Resolves with the command's exit code, if the relay lives to report it. */
export function serveRelay(sandbox: SandboxProcess, job: Job, listener: RelayListener): Promise<number> {
  const { gateway, allow } = job.network;
  const order: RelayOrder = {
    argv: job.argv,
    services: job.services ?? [],
    env: { ...PROXY_ENV, ...job.env },
    ports: gateway ? [PROXY_PORT, GATEWAY_PORT] : [PROXY_PORT],
  };
  // Most checks never use the proxy, and loading it takes longer than starting the sandbox.
  let proxy: Promise<number> | undefined;

  async function tunnel(stream: ServerHttp2Stream, authority: string | undefined): Promise<void> {
    let target = gateway;
    if (!target || authority !== `relay:${GATEWAY_PORT}`) {
      proxy ??= import("./egress.js").then(({ startProxy }) => startProxy(allow));
      target = { host: "127.0.0.1", port: await proxy };
    }
    stream.respond();
    const socket = connect({ ...target, allowHalfOpen: true, noDelay: true });
    pipeline(stream, socket, () => {});
    pipeline(socket, stream, () => {});
    for (const side of [stream, socket]) side.on("data", listener.traffic);
  }

  return new Promise((resolve, reject) => {
    const server = createServer({ settings: { initialWindowSize: 1 << 20 }, maxSessionMemory: 100 });
    server.on("stream", (stream, { ":method": method, ":path": path = "", ":authority": authority }) => {
      stream.on("error", () => {});
      if (method === "CONNECT") return void tunnel(stream, authority).catch(() => stream.destroy());
      stream.respond();
      if (path === "/order") stream.end(JSON.stringify(order));
      else if (path === "/stdin") pipeline(createReadStream(jobFiles(job.dir).input), stream, () => {});
      else if (path === "/stdout") keep(stream, listener.stdout, reject);
      else if (path === "/stderr") keep(stream, listener.stderr, reject);
      else if (/^\/exit\/\d{1,3}$/.test(path)) resolve(Number(path.slice("/exit/".length)));
    });
    server.on("sessionError", () => {});
    server.emit(
      "connection",
      Duplex.from({ readable: sandbox.stdout, writable: sandbox.stdin }).on("error", () => {}),
    );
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
