import { once } from "node:events";
import { rename, rm, stat } from "node:fs/promises";
import { type AddressInfo, connect, createServer } from "node:net";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Build, currentBuild, isNewer } from "../adapters/host/build.js";
import { readWorkerConfig } from "../adapters/host/config.js";
import { freeBytes } from "../adapters/host/disk.js";
import { exists, readTail, unlessMissing } from "../adapters/host/files.js";
import type { Home } from "../adapters/host/home.js";
import { packageFile } from "../adapters/host/package.js";
import { isRunning, type ProcessId, startDetached, terminate } from "../adapters/host/processes.js";
import { basicEnvironment, type Environment } from "../domain/environment.js";
import { InputError } from "../domain/errors.js";
import { SEARCH_ATTRIBUTES } from "../domain/search-attributes.js";
import { readRecord, type ServiceRecord, underLock, writeRecord } from "./record.js";
import { temporalBinary } from "./temporal-binary.js";

const ENTRY = packageFile("bin/story-develop.js");
const START_MS = 60_000;
const START_ATTEMPTS = 3;
const DAMAGED_DATABASE = /malformed|not a database|no such table|already exists/i;
const STOP_GRACE_MS = 10_000;

export interface Endpoint {
  address: string;
  uiUrl: string;
  pid: number | undefined;
}

function endpointOf({ port, uiPort, server }: ServiceRecord): Endpoint {
  return { address: `127.0.0.1:${port}`, uiUrl: `http://127.0.0.1:${uiPort}`, pid: server?.pid };
}

export async function runningEndpoint(home: Home): Promise<Endpoint | undefined> {
  const record = await readRecord(home);
  return record && (await isRunning(record.server)) ? endpointOf(record) : undefined;
}

/** Starts whichever of the embedded Temporal server and its worker is not running. Neither inherits a credential. */
export async function ensureService(
  home: Home,
  env: Environment,
  notify: (message: string) => void,
): Promise<Endpoint> {
  // Outside the lock, since a first download can take minutes.
  const binary = (await runningEndpoint(home)) ? undefined : await temporalBinary(env, notify);
  const findBinary = async () => binary ?? temporalBinary(env, notify);
  return underLock(home, async () => {
    for (let attempt = 1; ; attempt++) {
      const log = join(home.service, "temporal.log");
      const logged = (await unlessMissing(stat(log)))?.size ?? 0;
      const record = await startWhatIsDown(home, env, findBinary);
      if (await untilListening(record)) return endpointOf(record);
      const said = (await readTail(log, Math.min(1000, (await stat(log)).size - logged))).trim();
      if (attempt === START_ATTEMPTS) {
        if (record.worker) await terminate(record.worker, 0);
        throw new InputError(`The embedded Temporal server did not start. ${log} ends: ${said}`);
      }
      if (DAMAGED_DATABASE.test(said)) await setDatabaseAside(home, notify);
    }
  });
}

async function startWhatIsDown(
  home: Home,
  env: Environment,
  findBinary: () => Promise<string>,
): Promise<ServiceRecord> {
  const build = currentBuild();
  let record = await readRecord(home);
  // A worker could only say so in its log.
  if (!(await isRunning(record?.worker))) await readWorkerConfig(env);
  if (!record || !(await isRunning(record.server))) {
    const ports = { port: await freePort(record?.port), uiPort: await freePort(record?.uiPort) };
    // A worker reconnects by itself, but only after a long back-off and only to the same port.
    if (record?.worker) await terminate(record.worker, 0);
    record = { ...ports, server: await startServer(home, await findBinary(), ports, env) };
    await remember(home, record, record.server);
  }
  if (record.worker && (await isOutdated(record.worker, build))) await terminate(record.worker, STOP_GRACE_MS);
  if (!(await isRunning(record.worker))) {
    record = { ...record, worker: await startWorker(home, record, build, env) };
    await remember(home, record, record.worker);
  }
  return record;
}

/** A worker starts every job from its own installation, which may since have been replaced or removed. */
async function isOutdated(worker: NonNullable<ServiceRecord["worker"]>, build: Build): Promise<boolean> {
  const isReplaced = worker.entry === ENTRY && worker.build.builtAt !== build.builtAt;
  return isNewer(build, worker.build) || isReplaced || !(await exists(worker.node)) || !(await exists(worker.entry));
}

/** A process that cannot be recorded, on a full disk say, could never be found and stopped. */
async function remember(home: Home, record: ServiceRecord, started: ProcessId | undefined): Promise<void> {
  await writeRecord(home, record).catch(async (error: unknown) => {
    if (started) await terminate(started, 0);
    throw error;
  });
}

/** It holds nothing that the run directories do not. */
async function setDatabaseAside(home: Home, notify: (message: string) => void): Promise<void> {
  const database = join(home.service, "temporal.db");
  await unlessMissing(rename(database, `${database}.damaged`));
  for (const suffix of ["-wal", "-shm", "-journal"]) await rm(database + suffix, { force: true });
  notify(`Temporal's database was damaged, and is now ${database}.damaged. Any other open run needs a resume.`);
}

/** Ends the worker and the server. False if neither was running. */
export async function stopService(home: Home): Promise<boolean> {
  if (!(await readRecord(home))) return false;
  // Stopping is one way to make room, so it cannot depend on the lock.
  return (await freeBytes(home.service)) === 0 ? stop() : underLock(home, stop);

  async function stop(): Promise<boolean> {
    const record = await readRecord(home);
    if (!record) return false;
    let stopped = false;
    for (const id of [record.worker, record.server]) {
      stopped ||= await isRunning(id);
      if (id) await terminate(id, STOP_GRACE_MS);
    }
    await writeRecord(home, { port: record.port, uiPort: record.uiPort });
    return stopped;
  }
}

/** `stopped` is the operator's doing; `crashed` is not. */
export async function serviceHealth(home: Home): Promise<"running" | "stopped" | "crashed"> {
  const allRunning = async (record: ServiceRecord | undefined) =>
    (await isRunning(record?.server)) && isRunning(record?.worker);
  if (await allRunning(await readRecord(home))) return "running";
  // Another command may be in the middle of starting or stopping it. On a full disk the lock cannot be had.
  const record = await underLock(home, () => readRecord(home)).catch(() => readRecord(home));
  if (await allRunning(record)) return "running";
  return record?.server ? "crashed" : "stopped";
}

function startServer(
  home: Home,
  binary: string,
  { port, uiPort }: ServiceRecord,
  env: Environment,
): Promise<ProcessId | undefined> {
  const args = [
    ...["server", "start-dev", "--ip", "127.0.0.1", "--port", String(port), "--ui-port", String(uiPort)],
    ...["--db-filename", join(home.service, "temporal.db"), "--log-level", "error"],
    ...["--disable-config-file", "--disable-config-env"],
    ...Object.values(SEARCH_ATTRIBUTES).flatMap(({ name, type }) => [
      "--search-attribute",
      `${name}=${type[0]}${type.slice(1).toLowerCase()}`,
    ]),
  ];
  // The server does not start for a user id that has no name, unless USER gives it one.
  return startDetached(binary, args, {
    env: { USER: "story-develop", ...basicEnvironment(env) },
    log: join(home.service, "temporal.log"),
  });
}

async function startWorker(
  home: Home,
  record: ServiceRecord,
  build: Build,
  env: Environment,
): Promise<ServiceRecord["worker"]> {
  const config = env.STORY_DEVELOP_CONFIG ? ["--config", resolve(env.STORY_DEVELOP_CONFIG)] : [];
  const args = [ENTRY, "worker", "--embedded", endpointOf(record).address, ...config];
  const id = await startDetached(process.execPath, args, {
    // Its own PATH is only for cp and the like, and has to serve every later command's runs.
    env: { ...basicEnvironment({ ...env, PATH: `${env.PATH}:/usr/bin:/bin` }), STORY_DEVELOP_HOME: home.path },
    log: join(home.service, "worker.log"),
  });
  return id && { ...id, build, node: process.execPath, entry: ENTRY };
}

async function untilListening({ port, server }: ServiceRecord): Promise<boolean> {
  const deadline = Date.now() + START_MS;
  while (Date.now() < deadline && (await isRunning(server))) {
    const socket = connect(port, "127.0.0.1");
    const listening = await once(socket, "connect").then(
      () => true,
      () => false,
    );
    socket.destroy();
    if (listening) return true;
    await sleep(25);
  }
  if (server) await terminate(server, 0);
  return false;
}

/** The port used last time if it is free, so that links to the Web UI keep working. */
async function freePort(preferred = 0): Promise<number> {
  const server = createServer().listen(preferred, "127.0.0.1");
  try {
    await once(server, "listening");
    return (server.address() as AddressInfo).port;
  } catch (error) {
    if (preferred === 0) throw error;
    return await freePort();
  } finally {
    await new Promise((resolve) => server.close(resolve));
  }
}
