import { rename, rm } from "node:fs/promises";
import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { exists, unlessMissing } from "../host/files.js";
import type { Home } from "../host/home.js";
import { identify, isRunning, startDetached, terminate } from "../host/processes.js";
import { getErrorMessage } from "../lib/errors.js";
import type { Isolation } from "./isolation.js";
import { listenForOwner } from "./owner-only.js";
import { getRecordFile, readRecord, type ServiceRecord, writeRecord } from "./record.js";
import { DATABASE, type Ports, TemporalServer } from "./temporal-server.js";

const POLL_MS = 250;
const DELETION_MS = 3000;
const START_MS = 60_000;
const WORKER_GRACE_MS = 10_000;
/** What a server prints at startup if it was killed while creating its database. */
const HALF_MADE = /malformed|not a database|no such table|already exists/i;

/** The delay before a restart, which doubles each time a process exits soon after starting. */
class Backoff {
  failures = 0;
  private startedAt = 0;

  get isDue(): boolean {
    return Date.now() >= this.startedAt + this.delayMs;
  }

  started(): void {
    const livedLong = Date.now() - this.startedAt > this.delayMs + 5000;
    this.failures = livedLong ? 0 : this.failures + 1;
    this.startedAt = Date.now();
  }

  private get delayMs(): number {
    return Math.min(POLL_MS * 2 ** this.failures, 30_000);
  }
}

/** Keeps the Temporal server and the worker running, and proxies all connections to that server. */
export class Watchdog {
  private server: TemporalServer | undefined;
  private isStopping = false;
  private readonly serverBackoff = new Backoff();
  private readonly workerBackoff = new Backoff();

  constructor(
    private readonly home: Home,
    private readonly isolation: Isolation,
    private record: ServiceRecord,
  ) {}

  /** Returns after `stop`, or when the state directory is gone or has another watchdog. */
  async run(): Promise<void> {
    for (const id of this.record.leftovers ?? []) await terminate(id, 0);
    const ports: Ports = {
      port: await listenForOwner(this.record.port, (socket) => this.forward(socket, "port")),
      uiPort: await listenForOwner(this.record.uiPort, (socket) => this.forward(socket, "uiPort")),
    };
    await this.update({ ...ports, leftovers: undefined });
    while (!this.isStopping && (await this.shouldKeepRunning())) {
      try {
        if (!this.server && this.serverBackoff.isDue) await this.startServer();
        if (this.server && !(await isRunning(this.record.worker))) await this.startWorker();
      } catch (error) {
        console.error(`${new Date().toISOString()} ${getErrorMessage(error)}`);
      }
      await sleep(POLL_MS);
    }
    if (this.record.worker) await terminate(this.record.worker, WORKER_GRACE_MS);
    await this.server?.process.kill();
  }

  stop(): void {
    this.isStopping = true;
  }

  private forward(socket: Socket, port: keyof Ports): void {
    if (this.server) this.server.forward(socket, this.record[port]);
    else socket.destroy();
  }

  /**
   * Whether this watchdog should keep running. It also rewrites the record if an earlier write failed on a full disk.
   */
  private async shouldKeepRunning(): Promise<boolean> {
    if (!(await exists(getRecordFile(this.home)))) {
      // Either the whole state directory is being deleted, or only the service's folder in order to discard its
      // database.
      await sleep(DELETION_MS);
      if (!(await exists(this.home.runs))) return false;
      await this.server?.process.kill();
    }
    const stored = await readRecord(this.home);
    if (stored && stored.watchdog?.pid !== process.pid) return false;
    if (stored?.worker?.pid !== this.record.worker?.pid || stored?.server?.pid !== this.record.server?.pid)
      await this.update({});
    return true;
  }

  private async startServer(): Promise<void> {
    this.serverBackoff.started();
    // A worker would reconnect by itself, but only after a long wait. A new one also checks whether the database was
    // lost.
    if (this.record.worker) await terminate(this.record.worker, 0);
    await this.update({ server: undefined });
    const server = await TemporalServer.start(this.home, this.isolation, this.record).catch(getErrorMessage);
    if (typeof server === "string") return this.recordFailure(server);
    this.server = server;
    // Start the worker now, because both take a second to load.
    await this.startWorker().catch(() => {});
    const isUp = await Promise.race([server.listensOn(this.record.port), sleep(START_MS, false)]);
    const ended = server.process.exited.then(async () => {
      if (server.isDamaged || (!isUp && HALF_MADE.test(server.log))) await this.setDatabaseAside();
      this.server = undefined;
    });
    if (isUp) return this.update({ server: await identify(server.process.pid), failure: undefined });
    await Promise.all([server.process.kill(), ended]);
    await this.recordFailure(server.log);
  }

  private async startWorker(): Promise<void> {
    if (!this.workerBackoff.isDue) return;
    this.workerBackoff.started();
    const args = [this.record.watchdog?.entry ?? "", "worker", "--embedded", `127.0.0.1:${this.record.port}`];
    const log = join(this.home.service, "worker.log");
    const worker = await startDetached(process.execPath, args, { env: process.env, log });
    await this.update({ worker, workerFailures: this.workerBackoff.failures });
  }

  private recordFailure(message: string): Promise<void> {
    return this.update({ failure: { count: (this.record.failure?.count ?? 0) + 1, message } });
  }

  /** This is safe because the run directories hold everything that the database does. */
  private async setDatabaseAside(): Promise<void> {
    const database = join(this.home.service, DATABASE);
    await unlessMissing(rename(database, `${database}.damaged`));
    for (const suffix of ["-wal", "-shm", "-journal"]) await rm(database + suffix, { force: true });
    this.record = { ...this.record, damagedAt: Date.now() };
  }

  private async update(change: Partial<ServiceRecord>): Promise<void> {
    this.record = { ...this.record, ...change };
    await writeRecord(this.home, this.record).catch(() => {});
  }
}
