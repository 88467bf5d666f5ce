// The relay runs inside the sandbox as a single file, so it may import only Node's own modules. It is the sandbox's
// only way out. Everything travels as HTTP/2 streams over its stdin and stdout: the command to run, the command's input
// and output, and each connection to one of the loopback ports.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { type ClientHttp2Session, connect } from "node:http2";
import { createServer } from "node:net";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import { Duplex, pipeline, type Readable, Writable } from "node:stream";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { rootCertificates } from "node:tls";

export interface RelaySpec {
  argv: string[];
  env: Record<string, string>;
  /** Folders that come first on PATH. */
  path: string[];
  ports: number[];
  homeFiles: Record<string, string>;
  /** Certificate authorities to trust in addition to the sandbox's own. */
  certificates: string[];
  services: { name: string; command: string; ready: string; timeout: number }[];
}

/** How long output may keep coming after the command has exited, from processes that it left behind. */
const LINGER_MS = 300;
const COMMAND_NOT_FOUND = 127;
const SERVICE_FAILED = 125;
const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/cert.pem", "/etc/ssl/cert.pem"];
const BUNDLE_VARIABLES = [
  "SSL_CERT_FILE",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "PIP_CERT",
  "GIT_SSL_CAINFO",
  "CARGO_HTTP_CAINFO",
];

// Agents stop stray servers with `pkill node`, which must not kill the relay.
process.title = "story-relay";
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => {});

// Node's HTTP/2 reads nothing while a write is pending, so two ends with full pipes would wait for each other for ever.
// This end's writes therefore never wait. The supervisor's window bounds what can queue up.
const toSupervisor = new Writable({
  write(chunk, _encoding, done) {
    process.stdout.write(chunk);
    done();
  },
});

const session: ClientHttp2Session = connect("http://supervisor", {
  createConnection: () => Duplex.from({ readable: process.stdin, writable: toSupervisor }),
  settings: { initialWindowSize: 1 << 20 },
}).on("connect", () => session.setLocalWindowSize(1 << 22));
// Without the supervisor nothing enforces the deadline, so the sandbox ends.
for (const event of ["close", "error"]) session.on(event, () => process.exit(1));
process.stdin.on("end", () => process.exit(1));

function post(path: string): Duplex {
  return session.request({ ":method": "POST", ":path": path }).on("error", () => {});
}

/**
 * Resolves when the supervisor ends its side, which it does once it has received all of ours. Waiting for "close" alone
 * is not enough, because Node may never close a stream whose last write was still queued.
 */
function waitForAcknowledgement(stream: Duplex): Promise<unknown> {
  return new Promise((resolve) => stream.resume().on("end", resolve).on("close", resolve));
}

async function listen(port: number): Promise<void> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    const stream = session.request({ ":method": "CONNECT", ":authority": `relay:${port}` });
    pipeline(socket, stream, () => {});
    pipeline(stream, socket, () => {});
  });
  // A port below 1024 cannot be opened without a capability, and is skipped.
  await once(server.listen(port, "127.0.0.1"), "listening").catch(() => {});
}

/** This runs inside the sandbox, so that a link which an agent left in its HOME cannot lead to a file on the host. */
function writeHomeFiles(home: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    try {
      mkdirSync(dirname(join(home, name)), { recursive: true });
      writeFileSync(join(home, name), text, { flag: "wx" });
    } catch {
      // An existing file is kept.
    }
  }
}

/** Writes certificate bundles, and returns the variables that make the common tools trust them. */
function trustCertificates(certificates: string[]): Record<string, string> {
  if (certificates.length === 0) return {};
  const own = [process.env.SSL_CERT_FILE, ...SYSTEM_BUNDLES].find((path) => path && existsSync(path));
  const ownExtra = [process.env.NODE_EXTRA_CA_CERTS ?? ""].filter(existsSync).map((path) => readFileSync(path, "utf8"));
  const [extra, all] = ["/var/tmp/story-extra-ca.pem", "/var/tmp/story-ca.pem"];
  writeFileSync(extra, `${[...ownExtra, ...certificates].join("\n")}\n`);
  writeFileSync(all, `${[...(own ? [readFileSync(own, "utf8")] : rootCertificates), ...certificates].join("\n")}\n`);
  return { NODE_EXTRA_CA_CERTS: extra, ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, all])) };
}

/** Sends one of the command's outputs. Resolves when the supervisor has it all. */
async function forward(output: Readable, path: string, exited: Promise<unknown>, getTrailer = () => ""): Promise<void> {
  const stream = post(path);
  const received = waitForAcknowledgement(stream);
  output.pipe(stream, { end: false });
  const ended = new Promise((resolve) => output.on("close", resolve));
  await exited;
  // A pipe that is paused because the supervisor is slow still holds output from the command itself.
  for (let waits = 0; waits < 100 && !output.closed && (waits === 0 || output.isPaused()); waits++) {
    await Promise.race([ended, sleep(LINGER_MS)]);
  }
  output.unpipe(stream);
  stream.end(getTrailer());
  await received;
}

/** Starts a service and waits until it is ready. Resolves with an error message, or an empty string on success. */
async function startService(
  { name, command, ready, timeout }: RelaySpec["services"][number],
  env: NodeJS.ProcessEnv,
): Promise<string> {
  const log = `/tmp/service-${name}.log`;
  const output = openSync(log, "w");
  const server = spawn("/bin/sh", ["-c", command], { env, detached: true, stdio: ["ignore", output, output] });
  const deadline = AbortSignal.timeout(timeout * 1000);
  // A service that exits with 0 has put itself in the background.
  while (!deadline.aborted && !server.exitCode) {
    const [code] = await once(
      spawn("/bin/sh", ["-c", ready], { env, stdio: "ignore", signal: deadline }),
      "exit",
    ).catch(() => []);
    if (code === 0) return "";
    await sleep(100);
  }
  return `The service ${name} ${server.exitCode ? `exited ${server.exitCode}` : `was not ready after ${timeout} s`}:\n${readFileSync(log, "utf8").slice(-1500)}\n`;
}

async function run({ argv: [program = "", ...args] }: RelaySpec, env: NodeJS.ProcessEnv): Promise<number> {
  // Search the original PATH, because a project's own Node may have another version of an agent CLI installed beside
  // it.
  const own = process.env.PATH?.split(":").map((folder) => join(folder, program));
  const child = spawn((!program.includes("/") && own?.find(existsSync)) || program, args, { env, detached: true });
  let failure = "";
  const exited = new Promise<number>((resolve) => {
    child.on("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"]));
    child.on("error", (error) => {
      failure = `${program} did not start: ${error.message}\n`;
      resolve(COMMAND_NOT_FOUND);
    });
  });
  pipeline(session.request({ ":path": "/stdin" }), child.stdin, () => {});
  await Promise.all([
    forward(child.stdout, "/stdout", exited),
    forward(child.stderr, "/stderr", exited, () => failure),
  ]);
  return exited;
}

const spec = (await json(session.request({ ":path": "/spec" }))) as RelaySpec;
const env = {
  ...process.env,
  ...trustCertificates(spec.certificates),
  ...spec.env,
  PATH: [...spec.path, process.env.PATH].join(":"),
};
writeHomeFiles(spec.env.HOME ?? "/tmp", spec.homeFiles);
await Promise.all(spec.ports.map(listen));
// Services start in order, because one may depend on an earlier one.
let problem = "";
for (const service of spec.services) problem ||= await startService(service, env);
if (problem) await waitForAcknowledgement(post("/stderr").end(problem));
post(`/exit/${problem ? SERVICE_FAILED : await run(spec, env)}`).end();
