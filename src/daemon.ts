import { watch } from "node:fs";
import { Context } from "@temporalio/activity";
import { DefaultLogger, type NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { Mutex } from "async-mutex";
import { destination, type Logger, pino } from "pino";
import { ElsewhereError } from "./client/backend.js";
import { type DaemonOptions, type DaemonSetup, readDaemonSetup } from "./client/daemon-setup.js";
import { WorkflowSender } from "./client/task-sender.js";
import { type Lock, takeLock } from "./host/lock.js";
import { getErrorCode, getErrorMessage, InputError } from "./lib/errors.js";
import { listSecrets, redact } from "./lib/secrets.js";
import { readMemory, removeSyncState } from "./run/store/tracker-sync-file.js";
import { findRunningEndpoint } from "./service/embedded.js";
import { findExternalTemporal } from "./service/external.js";
import { Dispatcher } from "./trackers/dispatch/dispatcher.js";
import { toServerVariables } from "./trackers/rules/flags.js";
import type { SyncState } from "./trackers/rules/sync-state.js";
import { keepUpHost } from "./upkeep.js";
import { connect, createWorkers } from "./worker.js";
import { type DaemonActivities, taskQueue } from "./workflows/contract.js";

/** Events that come together cause one pass. */
const SETTLE_MS = 150;
const HEALTH_MS = 3000;
/** A killed daemon's lock goes stale within this. */
const LOCK_WAIT_MS = 8000;

/** Dispatches until SIGINT or SIGTERM. Running turns carry on, and the next start picks every story up. */
export async function runDaemon(options: DaemonOptions): Promise<void> {
  const setup = await readDaemonSetup(options);
  const log = pino(
    {
      level: setup.config.orchestrator.log_level.replace("warning", "warn"),
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    destination({ sync: true }),
  );
  // A run that is moved here is given the same file.
  const env = {
    ...options.env,
    ...(options.config && { STORY_DEVELOP_CONFIG: setup.config.path }),
    ...toServerVariables(options),
  };
  const sender = new WorkflowSender(env, (message) => log.info({ event: "notice" }, message));
  const { home } = sender;
  await home.create();
  const lock = await takeLock(home.daemonLock, LOCK_WAIT_MS).catch((error: unknown) => {
    throw getErrorCode(error) === "ELOCKED" ? new InputError(`Another daemon is running on ${home.path}.`) : error;
  });
  try {
    await new Daemon(sender, setup, log, lock).run();
  } finally {
    await Promise.all([lock.release(), sender.backend.close()]);
  }
}

class Daemon {
  private readonly sending = new Mutex();
  private alarm: NodeJS.Timeout | undefined;
  private lastPassAt = Date.now();
  private workers: Worker[] = [];
  private stopping: { failure?: Error } | undefined;

  constructor(
    private readonly sender: WorkflowSender,
    private readonly setup: DaemonSetup,
    private readonly log: Logger,
    private readonly lock: Lock,
  ) {}

  async run(): Promise<void> {
    const { sender, setup, log } = this;
    const { home, env } = sender;
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => this.stop(signal));
    const logger = new DefaultLogger("WARN", ({ message, meta }) => {
      // The daemon's own worker has no workflows, and an activity's failure is how a run is stopped or a step retried.
      if (/^(?:No workflows registered|Activity failed)/.test(message)) return;
      const cause = meta?.error && redact(getErrorMessage(meta.error), listSecrets(env));
      log.warn({ event: "temporal", activity: meta?.activityType, cause }, message);
    });
    Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: { logging: { forward: {}, filter: { core: "ERROR" } } },
    });
    const host = await home.hostName();
    const dispatcher = new Dispatcher({
      ...setup,
      home,
      env,
      log,
      memory: await readMemory(home),
      wake: () => this.wake(),
      wakeTrackerSync: (syncState, renew) => this.wakeTrackerSync(syncState, host, renew),
      findHost: (taskId) => sender.backend.findOtherHost(taskId),
    });

    await this.wakeWorkflow();
    const external = findExternalTemporal(env);
    const address = (await findRunningEndpoint(home))?.address ?? "";
    const connection = await connect(external?.connection ?? { address });
    const namespace = external?.namespace ?? "default";
    this.workers = [
      await this.ownWorker(connection, namespace, host, dispatcher),
      ...(external ? await createWorkers(connection, { home, namespace, env, config: setup.config.worker }) : []),
    ];
    const stopped = new AbortController();
    if (external) void keepUpHost({ home, ...external, env, config: setup.config.worker }, stopped.signal);
    const changes = watch(home.syncStates, () => this.wake()).on("error", () => {});
    dispatcher.followEvents();
    const health = setInterval(
      () => this.checkHealth(dispatcher, external ? undefined : address).catch(() => {}),
      HEALTH_MS,
    );
    log.info(
      { event: "started", host, trackers: dispatcher.trackers, projects: Object.keys(setup.config.projects) },
      "The daemon is running",
    );
    for (const notice of setup.notices) log.warn({ event: "notice" }, notice);
    for (const name of setup.foreignRoutes)
      log.warn({ event: "route_ignored", route: name }, `The route ${name} runs another plugin`);

    try {
      await Promise.all(
        this.stopping
          ? this.workers.map((worker) => worker.runUntil(async () => {}))
          : this.workers.map((worker) => worker.run()),
      );
    } finally {
      this.stop("an error");
      clearInterval(health);
      stopped.abort();
      changes.close();
      await Promise.allSettled([dispatcher.close(), this.sending.waitForUnlock(), connection.close()]);
    }
    if (this.stopping?.failure) throw this.stopping.failure;
  }

  private ownWorker(
    connection: NativeConnection,
    namespace: string,
    host: string,
    dispatcher: Dispatcher,
  ): Promise<Worker> {
    const passing = new Mutex();
    const activities: DaemonActivities = {
      dispatchPass: async (promised = []) => {
        if (!this.keepsLock()) throw new Error("Another daemon has taken over.");
        const context = Context.current();
        const heartbeat = setInterval(() => context.heartbeat(), 1000);
        const outcome = await passing
          .runExclusive(() => dispatcher.pass(promised))
          .catch((error: unknown) => {
            this.log.error(
              { event: "pass_failed", cause: getErrorMessage(error) },
              "A pass failed, and is made again at the next poll",
            );
            return { admitted: promised, detail: "The last pass failed. The daemon's log says why." };
          });
        clearInterval(heartbeat);
        this.lastPassAt = Date.now();
        return { ms: this.setup.pollMs, ...outcome };
      },
    };
    return Worker.create({
      connection,
      namespace,
      taskQueue: taskQueue(host, "daemon"),
      activities,
      maxHeartbeatThrottleInterval: "2 seconds",
    });
  }

  /** Restarts an embedded service that has crashed, and a workflow that has been lost. `address` is the embedded server's. */
  private async checkHealth(dispatcher: Dispatcher, address: string | undefined): Promise<void> {
    if (!this.keepsLock()) return;
    const { backend, home } = this.sender;
    const health = await backend.health();
    if (health === "stopped") return this.stop("story-develop stop");
    const now = address && (await findRunningEndpoint(home))?.address;
    if (now && now !== address)
      return this.stop(
        "a new address",
        new Error("The embedded server has moved to another port. Start the daemon again."),
      );
    if (health === "running" && Date.now() - this.lastPassAt < 2 * this.setup.pollMs + 10_000) return;
    if (health === "crashed") this.log.warn({ event: "temporal" }, "The embedded service is down, and is restarted");
    this.lastPassAt = Date.now();
    dispatcher.touch();
    this.wake();
  }

  /** A daemon that was suspended may find that another has been started in its place. */
  private keepsLock(): boolean {
    if (this.lock.isHeld()) return true;
    this.stop("a lost lock", new InputError(`Another daemon has taken over ${this.sender.home.path}.`));
    return false;
  }

  private wake(): void {
    if (this.stopping || this.alarm) return;
    const ring = () => {
      this.alarm = undefined;
      this.send(() => this.wakeWorkflow()).catch((error: unknown) =>
        this.log.warn({ event: "temporal", cause: getErrorMessage(error) }, "Temporal does not answer"),
      );
    };
    this.alarm = setTimeout(ring, SETTLE_MS);
  }

  /** Of the hosts that find a story ready, it falls to the one whose sync workflow Temporal starts. */
  private async wakeTrackerSync(
    { taskId, taskDir, title, repo }: SyncState,
    host: string,
    renew: boolean,
  ): Promise<boolean> {
    const { sender, setup, log } = this;
    try {
      await this.send(() =>
        sender.wakeTrackerSync({ taskId, taskDir, host }, { title, repo, passEnv: setup.passEnv }, !renew),
      );
      return true;
    } catch (error) {
      if (!(error instanceof ElsewhereError)) throw error;
      await removeSyncState(sender.home, taskId);
      log.info({ event: "elsewhere", task_id: taskId, host: error.host }, `${taskId} is on another host`);
      return false;
    }
  }

  private async wakeWorkflow(): Promise<void> {
    const { backend, home } = this.sender;
    const host = await home.hostName();
    const subject = { workflow: "dispatch" as const, title: `The daemon of ${host}`, repo: "", passEnv: null };
    await backend.send({ taskId: `dispatch-${host}`, taskDir: home.syncStates, host }, subject, { wake: true });
  }

  /** Sending starts the embedded service, which must not undo the operator's `stop`. */
  private send(request: () => Promise<void>): Promise<void> {
    return this.sending.runExclusive(async () => {
      if ((await this.sender.backend.health()) !== "stopped") await request();
    });
  }

  private stop(cause: string, failure?: Error): void {
    if (this.stopping) return;
    this.stopping = { failure };
    clearTimeout(this.alarm);
    this.log.info({ event: "stopping", cause }, "The daemon is stopping. Turns in progress carry on");
    for (const worker of this.workers) if (worker.getState() === "RUNNING") worker.shutdown();
  }
}
