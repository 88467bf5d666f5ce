import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFile, copyFile, mkdir } from "node:fs/promises";
import { type ClientHttp2Session, type ClientHttp2Stream, connect, constants } from "node:http2";
import type { Socket } from "node:net";
import { join } from "node:path";
import { Duplex } from "node:stream";
import type { Home } from "../host/home.js";
import { getPackageFile } from "../host/package.js";
import { digest } from "../lib/digest.js";
import { pickBasicVariables } from "../lib/environment.js";
import { INSIDE } from "../lib/sandbox-paths.js";
import { launch } from "../sandbox/launch.js";
import type { SandboxProcess } from "../sandbox/sandbox.js";
import type { Isolation } from "./isolation.js";
import { SEARCH_ATTRIBUTES } from "./rules/search-attributes.js";

export const DATABASE = "temporal.db";
const BRIDGE = getPackageFile("dist/service/bridge.mjs");
const MALFORMED = /database disk image is malformed|file is not a database/i;

export interface Ports {
  port: number;
  uiPort: number;
}

type ServerProcess = Omit<SandboxProcess, "overLimit"> & { pid: number };

/**
 * Temporal's dev server, in a private network. It uses the same port numbers there as the watchdog's proxies do
 * outside.
 */
export class TemporalServer {
  /** The end of its log. */
  log = "";
  /** It reported a damaged database, and was killed for that reason. */
  isDamaged = false;
  private readonly session: ClientHttp2Session;

  private constructor(
    readonly process: ServerProcess,
    logFile: string,
  ) {
    const pipes = Duplex.from({ readable: process.stdout, writable: process.stdin }).on("error", () => {});
    this.session = connect("http://bridge", {
      createConnection: () => pipes,
      settings: { initialWindowSize: 1 << 20 },
      maxSessionMemory: 100,
    });
    this.session.on("connect", () => this.session.setLocalWindowSize(1 << 24));
    for (const event of ["error", "close"]) this.session.on(event, () => void process.kill());
    void process.exited.then(() => this.session.destroy());
    process.stderr.on("data", (chunk: Buffer) => {
      appendFile(logFile, chunk).catch(() => {});
      this.log = (this.log + chunk.toString()).slice(-1000);
      if (!MALFORMED.test(chunk.toString())) return;
      this.isDamaged = true;
      void process.kill();
    });
  }

  static async start(home: Home, isolation: Isolation, ports: Ports): Promise<TemporalServer> {
    const started =
      isolation.kind === "bwrap"
        ? await startUnderBwrap(home, isolation, ports)
        : await startInContainer(home, isolation, ports);
    return new TemporalServer(started, join(home.service, "temporal.log"));
  }

  /** Resolves with true when the server listens on a port, or with false if it exits first. */
  async listensOn(port: number): Promise<boolean> {
    const stream = this.open(port);
    if (!stream) return false;
    const answered = await new Promise<boolean>((resolve) =>
      stream.on("response", () => resolve(true)).on("close", () => resolve(false)),
    );
    stream.close(constants.NGHTTP2_CANCEL);
    return answered;
  }

  forward(socket: Socket, port: number): void {
    const stream = this.open(port);
    if (!stream) return void socket.destroy();
    // Without a cancel, the stream would wait for ever for its unread data to be read.
    socket.on("close", () => stream.close(constants.NGHTTP2_CANCEL));
    stream.on("close", () => socket.destroySoon());
    socket.pipe(stream).pipe(socket);
  }

  private open(port: number): ClientHttp2Stream | undefined {
    if (this.session.closed || this.session.destroyed) return undefined;
    return this.session.request({ ":method": "CONNECT", ":authority": `temporal:${port}` }).on("error", () => {});
  }
}

function buildServerArguments(folder: string, { port, uiPort }: Ports): string[] {
  return [
    ...["server", "start-dev", "--ip", "127.0.0.1", "--port", String(port), "--ui-port", String(uiPort)],
    ...["--db-filename", join(folder, DATABASE), "--log-level", "error"],
    ...["--disable-config-file", "--disable-config-env"],
    ...Object.values(SEARCH_ATTRIBUTES).flatMap(({ name, type }) => [
      "--search-attribute",
      `${name}=${type[0]}${type.slice(1).toLowerCase()}`,
    ]),
  ];
}

async function startUnderBwrap(
  home: Home,
  { command: [bwrap = "", ...args], temporal }: Extract<Isolation, { kind: "bwrap" }>,
  ports: Ports,
): Promise<ServerProcess> {
  // The write-ahead log halves the cost of a commit, and is synced like the default journal. It needs shared memory,
  // which a folder that Docker Desktop shares may not support.
  const journal = ["--sqlite-pragma", "journal_mode=WAL"];
  const inside = [process.execPath, BRIDGE, temporal, ...buildServerArguments(home.service, ports), ...journal];
  // The server does not start for a user id that has no name, unless USER gives it one.
  const child = spawn(bwrap, [...args, ...inside], {
    env: { USER: "story-develop", ...pickBasicVariables(process.env) },
  });
  // The pipes close when every process inside has exited.
  const exited = new Promise<number>((resolve) => child.on("close", (code) => resolve(code ?? 1)));
  await once(child, "spawn");
  const { pid = 0, stdin, stdout, stderr } = child;
  async function kill(): Promise<void> {
    child.kill("SIGKILL");
    await exited;
  }
  return { pid, stdin, stdout, stderr, exited, kill };
}

/** A container has no process on the host, so the watchdog's own pid is recorded for it. */
async function startInContainer(
  home: Home,
  { sandbox, temporal }: Extract<Isolation, { kind: "docker" }>,
  ports: Ports,
): Promise<ServerProcess> {
  const systemDir = join(home.path, "temporal-container");
  await mkdir(systemDir, { recursive: true });
  // Docker Desktop cannot mount a global install.
  await copyFile(BRIDGE, join(systemDir, "bridge.mjs"));
  const container = await launch(sandbox, {
    name: `story-develop-temporal-${digest([home.path], 8)}`,
    systemDir,
    mounts: [
      { source: home.service, target: INSIDE.workspace, writable: true },
      { source: temporal, target: "/story/temporal", writable: false },
    ],
    argv: ["node", `${INSIDE.system}/bridge.mjs`, "/story/temporal", ...buildServerArguments(INSIDE.workspace, ports)],
  });
  return { ...container, pid: process.pid };
}
