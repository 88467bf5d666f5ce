import { DefaultLogger, NativeConnection, type NativeConnectionOptions, Runtime, Worker } from "@temporalio/worker";
import pRetry from "p-retry";
import { createActivities } from "./activities/index.js";
import { listRuns } from "./client/run-index.js";
import { useGitProcess } from "./git/git.js";
import type { Home } from "./host/home.js";
import { getPackageFile } from "./host/package.js";
import type { Environment } from "./lib/environment.js";
import { getErrorMessage, InputError } from "./lib/errors.js";
import { wakeAllWatchers } from "./pull-requests/idle-watches.js";
import { type Credentials, Host, type Observer } from "./run/context.js";
import type { JobRunner } from "./supervisor/jobs.js";
import { keepUpHost, type WorkerOptions, watchWatchdog } from "./upkeep.js";
import { type QueueKind, taskQueue, toWorkflowId, WAKE } from "./workflows/contract.js";

/** Serves this host's queues until SIGINT or SIGTERM. Running turns carry on, and the next worker adopts them. */
export async function runWorker(options: WorkerOptions): Promise<void> {
  Runtime.install({ logger: new DefaultLogger("INFO") });
  const stopped = new AbortController();
  // Only the embedded worker has no environment of its own.
  if (!options.env) void watchWatchdog(options.home, stopped.signal);
  try {
    const connection = await connect(options.connection);
    const workers = await createWorkers(connection, options);
    void keepUpHost(options, stopped.signal);
    await Promise.all(workers.map((worker) => worker.run()));
    await connection.close();
  } finally {
    stopped.abort();
  }
}

export async function createWorkers(
  connection: NativeConnection,
  { home, namespace, env, config }: Omit<WorkerOptions, "connection">,
  jobs?: JobRunner,
): Promise<Worker[]> {
  // The state directory keeps others out. Inside it, a container's user has to be able to read what is mounted.
  process.umask(0o022);
  useGitProcess();
  await home.create();
  const hostName = await home.hostName();
  const observer = config.metrics === undefined ? undefined : await observe(config.metrics, home);
  const credentials = env ? useOwnCredentials(env) : useLeftCredentials(home);
  const wake = (taskId: string) => sendWake(connection, namespace, taskId);
  const host = new Host(home, credentials, { jobs, observer, wake });
  const activities = createActivities(host);
  const slots: Record<QueueKind, number> = {
    control: 32,
    remote: 16,
    setup: config.max_setups,
    turns: config.max_turns,
    checks: config.max_checks,
  };
  const workflows = {
    workflowBundle: { codePath: getPackageFile("dist/workflows.bundle.js") },
    maxCachedWorkflows: 200,
    // How long a workflow waits for a worker that has it cached, and may be dead.
    stickyQueueScheduleToStartTimeout: 2000,
  };
  wakeAllWatchers(host).catch(() => {});
  return Promise.all(
    (Object.keys(slots) as QueueKind[]).map((lane) =>
      Worker.create({
        connection,
        namespace,
        taskQueue: taskQueue(hostName, lane),
        activities,
        maxConcurrentActivityTaskExecutions: slots[lane],
        // A cancel arrives with a heartbeat's reply.
        maxHeartbeatThrottleInterval: "2 seconds",
        ...(lane === "control" && workflows),
      }),
    ),
  );
}

/** gRPC's status for a workflow that has closed, or that the server does not know. */
const NOT_FOUND = 5;

async function sendWake({ workflowService }: NativeConnection, namespace: string, taskId: string): Promise<void> {
  const request = { namespace, workflowExecution: { workflowId: toWorkflowId(taskId) }, signalName: WAKE };
  await workflowService.signalWorkflowExecution(request).catch((error: { code?: number }) => {
    if (error.code !== NOT_FOUND) throw error;
  });
}

async function observe(address: string, home: Home): Promise<Observer> {
  const statuses = async () =>
    (await listRuns(home, () => {})).map(
      ({ phase, develop_status }) => (phase === "waiting" && develop_status) || phase,
    );
  return (await import("./maintenance/metrics.js")).serveMetrics(address, await home.hostName(), statuses);
}

/** The embedded server starts at the same moment as its worker. */
export async function connect(options: NativeConnectionOptions): Promise<NativeConnection> {
  return pRetry(() => NativeConnection.connect(options), { retries: 150, minTimeout: 100, factor: 1 }).catch(
    (error: unknown) => {
      throw new InputError(`Temporal does not answer at ${options.address}: ${getErrorMessage(error)}`);
    },
  );
}

function useOwnCredentials(env: Environment): Credentials {
  return { areLeftByCommands: false, readEnvironment: async () => env, copy: async () => {}, forget: async () => {} };
}

function useLeftCredentials(home: Home): Credentials {
  return {
    areLeftByCommands: true,
    async readEnvironment(taskId) {
      const env = await home.readCredentials(taskId);
      if (!env)
        throw new InputError(
          "The run's credentials are gone from the state directory. Going on with it from a command, or restarting the daemon, leaves new ones.",
        );
      return env;
    },
    copy: (from, to) => home.copyCredentials(from, to),
    forget: (taskId) => home.removeCredentials(taskId),
  };
}
