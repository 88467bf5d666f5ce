import { DefaultLogger, NativeConnection, type NativeConnectionOptions, Runtime, Worker } from "@temporalio/worker";
import pRetry from "p-retry";
import { type Credentials, Host } from "./activities/host.js";
import { createActivities } from "./activities/index.js";
import type { Home } from "./adapters/host/home.js";
import { packageFile } from "./adapters/host/package.js";
import type { Environment } from "./domain/environment.js";
import { InputError, messageOf } from "./domain/errors.js";
import { type Lane, taskQueue } from "./workflows/contract.js";

export interface WorkerOptions {
  home: Home;
  connection: NativeConnectionOptions;
  namespace: string;
  /** The environment of every run. Without one, each run uses what its command left in the state directory. */
  env?: Environment;
}

/** Turns mostly wait on a model; checks use the host's cores, and one story's all run at once. */
const SLOTS: Record<Lane, number> = { control: 32, turns: 16, checks: 8 };

/** Serves this host's queues until SIGINT or SIGTERM. Running turns carry on, and the next worker adopts them. */
export async function runWorker({ connection: address, ...options }: WorkerOptions): Promise<void> {
  Runtime.install({ logger: new DefaultLogger("INFO") });
  const connection = await connect(address);
  await Promise.all((await createWorkers(connection, options)).map((worker) => worker.run()));
  await connection.close();
}

export async function createWorkers(
  connection: NativeConnection,
  { home, namespace, env }: Omit<WorkerOptions, "connection">,
): Promise<Worker[]> {
  // The state directory keeps others out. Inside it, a container's user has to be able to read what is mounted.
  process.umask(0o022);
  await home.create();
  const hostName = await home.hostName();
  const activities = createActivities(new Host(home, env ? ownCredentials(env) : leftCredentials(home)));
  const workflows = {
    workflowBundle: { codePath: packageFile("dist/workflows.bundle.js") },
    maxCachedWorkflows: 200,
    // How long a workflow waits for a worker that has it cached, and may be dead.
    stickyQueueScheduleToStartTimeout: 2000,
  };
  return Promise.all(
    (Object.keys(SLOTS) as Lane[]).map((lane) =>
      Worker.create({
        connection,
        namespace,
        taskQueue: taskQueue(hostName, lane),
        activities,
        maxConcurrentActivityTaskExecutions: SLOTS[lane],
        // A cancel arrives with a heartbeat's reply.
        maxHeartbeatThrottleInterval: "2 seconds",
        ...(lane === "control" && workflows),
      }),
    ),
  );
}

/** The embedded server starts at the same moment as its worker. */
export async function connect(options: NativeConnectionOptions): Promise<NativeConnection> {
  return pRetry(() => NativeConnection.connect(options), { retries: 150, minTimeout: 100, factor: 1 }).catch(
    (error: unknown) => {
      throw new InputError(`Temporal does not answer at ${options.address}: ${messageOf(error)}`);
    },
  );
}

function ownCredentials(env: Environment): Credentials {
  return { environmentOf: async () => env, copy: async () => {}, forget: async () => {} };
}

function leftCredentials(home: Home): Credentials {
  return {
    async environmentOf(taskId) {
      const env = await home.readCredentials(taskId);
      if (!env)
        throw new InputError("The run's credentials are gone from the state directory. Run the same command again.");
      return env;
    },
    copy: (from, to) => home.copyCredentials(from, to),
    forget: (taskId) => home.removeCredentials(taskId),
  };
}
