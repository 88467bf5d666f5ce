import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readWorkerConfig } from "../config/host-file.js";
import { getCurrentBuild, isNewer } from "../host/build.js";
import { readFreeBytes } from "../host/disk.js";
import { exists, readTail } from "../host/files.js";
import type { Home } from "../host/home.js";
import { getPackageFile } from "../host/package.js";
import { isRunning, startDetached, terminate } from "../host/processes.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { buildServiceEnvironment } from "./environment.js";
import { chooseIsolation, type Isolation } from "./isolation.js";
import { readRecord, type ServiceRecord, STOP_SIGNAL, withServiceLock, writeRecord } from "./record.js";

// How a command starts and stops the embedded service: a watchdog that keeps a Temporal server and a worker running.

const ENTRY = getPackageFile("bin/story-develop.js");
const START_MS = 90_000;
const START_ATTEMPTS = 3;
/** This is longer than the watchdog waits for its worker. */
const STOP_GRACE_MS = 15_000;

export interface Endpoint {
  address: string;
  uiUrl: string;
  pid: number | undefined;
}

/** `stopped` means that the operator stopped it. */
export type Health = "running" | "stopped" | "crashed";

function toEndpoint({ port, uiPort, server }: ServiceRecord): Endpoint {
  return { address: `127.0.0.1:${port}`, uiUrl: `http://127.0.0.1:${uiPort}`, pid: server?.pid };
}

export async function findRunningEndpoint(home: Home): Promise<Endpoint | undefined> {
  const record = await readRecord(home);
  return record && (await isRunning(record.server)) ? toEndpoint(record) : undefined;
}

/** Starts the service unless it is running, and waits until it is. None of its processes inherits a credential. */
export async function ensureService(
  home: Home,
  env: Environment,
  notify: (message: string) => void,
): Promise<Endpoint> {
  const began = Date.now();
  const before = await readRecord(home);
  // Validate the worker's config here, because a worker could report an error only in its log.
  if (!(await isRunning(before?.worker))) await readWorkerConfig(env);
  // This is done outside the lock, because a first download can take minutes.
  const prepared = (await needsWatchdog(before)) ? await chooseIsolation(env, notify) : undefined;
  for (let attempt = 0; attempt < START_ATTEMPTS; attempt++) {
    await withServiceLock(home, async () => {
      if (!(await needsWatchdog(await readRecord(home)))) return;
      await startWatchdog(home, env, prepared ?? (await chooseIsolation(env, notify)));
    });
    const record = await waitUntilStarted(home);
    if (!record) continue;
    if ((record.damagedAt ?? 0) >= began)
      notify(`Temporal's database was damaged, and is now temporal.db.damaged in ${home.service}. Open runs go on.`);
    return toEndpoint(record);
  }
  throw await buildStartError(home);
}

/** Replaces a watchdog that was killed. A service that was stopped stays stopped. */
export async function reviveService(home: Home, env: Environment): Promise<void> {
  const isKilled = async () => {
    const record = await readRecord(home);
    return record?.watchdog !== undefined && !(await isRunning(record.watchdog));
  };
  if (!(await isKilled())) return;
  const isolation = await chooseIsolation(env, () => {});
  await withServiceLock(home, async () => (await isKilled()) && startWatchdog(home, env, isolation));
}

/**
 * Whether a new watchdog must be started. That includes when the running one's installation has been replaced or
 * removed, because its worker starts every job from there.
 */
async function needsWatchdog(record: ServiceRecord | undefined): Promise<boolean> {
  const watchdog = record?.watchdog;
  if (!watchdog || !(await isRunning(watchdog))) return true;
  // The failures may be caused by the old watchdog's environment, so try again with this command's.
  if ((record.failure?.count ?? 0) >= START_ATTEMPTS) return true;
  if ((record.workerFailures ?? 0) >= START_ATTEMPTS && !(await isRunning(record.worker))) return true;
  const build = getCurrentBuild();
  const isReplaced = watchdog.entry === ENTRY && watchdog.build.builtAt !== build.builtAt;
  const isRemoved = !(await exists(watchdog.node)) || !(await exists(watchdog.entry));
  return isNewer(build, watchdog.build) || isReplaced || isRemoved;
}

/** The new watchdog ends any server and worker that are left in the record. */
async function startWatchdog(home: Home, env: Environment, isolation: Isolation): Promise<void> {
  const outgoing = (await readRecord(home))?.watchdog;
  if (outgoing) await terminate(outgoing, STOP_GRACE_MS, STOP_SIGNAL);
  const { port = 0, uiPort = 0, server, worker, leftovers = [] } = (await readRecord(home)) ?? {};
  const id = await startDetached(process.execPath, [getPackageFile("dist/bundled/service/main.js"), home.path], {
    // The service needs PATH only for programs such as cp, which it must find for every later command's runs too.
    env: buildServiceEnvironment(home, { ...env, PATH: `${env.PATH}:/usr/bin:/bin` }),
    log: join(home.service, "watchdog.log"),
    input: JSON.stringify(isolation),
  });
  const watchdog = id && { ...id, build: getCurrentBuild(), node: process.execPath, entry: ENTRY };
  await writeRecord(home, { port, uiPort, watchdog, leftovers: [leftovers, worker ?? [], server ?? []].flat() });
}

/** Waits until the whole service is running. Returns undefined if the watchdog has exited. */
async function waitUntilStarted(home: Home): Promise<ServiceRecord | undefined> {
  for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(25)) {
    const record = await readRecord(home);
    if (await isFullyRunning(record)) return record;
    if (!(await isRunning(record?.watchdog))) return undefined;
    if ((record?.failure?.count ?? 0) >= START_ATTEMPTS) break;
  }
  throw await buildStartError(home);
}

async function buildStartError(home: Home): Promise<InputError> {
  const said = (await readRecord(home))?.failure?.message ?? (await readTail(join(home.service, "watchdog.log"), 1000));
  return new InputError(`The embedded Temporal server did not start. Its logs are in ${home.service}. ${said.trim()}`);
}

async function isFullyRunning(record: ServiceRecord | undefined): Promise<boolean> {
  return (await isRunning(record?.watchdog)) && (await isRunning(record?.server)) && isRunning(record?.worker);
}

/** Stops the service. Returns false if no part of it was running. */
export async function stopService(home: Home): Promise<boolean> {
  if (!(await readRecord(home))) return false;
  // The lock cannot be taken on a full disk, and stopping is one way to free space.
  return (await readFreeBytes(home.service)) === 0 ? stop() : withServiceLock(home, stop);

  async function stop(): Promise<boolean> {
    const record = await readRecord(home);
    if (!record) return false;
    let stopped = false;
    for (const id of [record.watchdog, record.worker, record.server, ...(record.leftovers ?? [])]) {
      stopped ||= await isRunning(id);
      if (id) await terminate(id, STOP_GRACE_MS, id === record.watchdog ? STOP_SIGNAL : undefined);
    }
    const { port, uiPort } = (await readRecord(home)) ?? record;
    await writeRecord(home, { port, uiPort });
    return stopped;
  }
}

export async function readServiceHealth(home: Home): Promise<Health> {
  if (await isFullyRunning(await readRecord(home))) return "running";
  // Another command may be starting or stopping the service, so wait for the lock. On a full disk it cannot be taken.
  const record = await withServiceLock(home, () => readRecord(home)).catch(() => readRecord(home));
  if (await isFullyRunning(record)) return "running";
  return (record?.watchdog ?? record?.server) ? "crashed" : "stopped";
}
