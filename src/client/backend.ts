import type { Home } from "../adapters/host/home.js";
import { TaskDir } from "../adapters/run-store/task-dir.js";
import type { Environment } from "../domain/environment.js";
import { resolveSettings } from "../domain/settings/resolve.js";
import { ensureService, serviceHealth } from "../service/embedded.js";
import { externalTemporal } from "../service/external.js";
import type { Decision, TaskRef } from "../workflows/contract.js";
import type { Workflows } from "./temporal.js";

/** The embedded service was stopped while a command was waiting on it. The run is intact. */
export class ServiceStoppedError extends Error {
  override readonly name = "ServiceStoppedError";
}

const MAX_RESTARTS = 5;

/** Temporal as a client sees it: an external server, or the embedded one, started when first needed. */
export class Backend {
  private connected: { address: string; workflows: Workflows } | undefined;
  private restarts = 0;
  /** Known for the embedded server, once it has been reached. */
  uiUrl: string | undefined;

  constructor(
    private readonly home: Home,
    private readonly env: Environment,
    private readonly notify: (message: string) => void,
  ) {}

  get embedded(): boolean {
    return externalTemporal(this.env) === undefined;
  }

  async workflows(): Promise<Workflows> {
    const external = externalTemporal(this.env);
    // The client library loads while the server starts.
    const [embedded, { Workflows }] = await Promise.all([
      external ? undefined : ensureService(this.home, this.env, this.notify),
      import("./temporal.js"),
    ]);
    const target = external ?? { connection: { address: embedded?.address ?? "" }, namespace: "default" };
    this.uiUrl = embedded?.uiUrl;
    if (this.connected?.address !== target.connection.address) {
      await this.close();
      this.connected = {
        address: target.connection.address,
        workflows: await Workflows.connect(target, { starting: !external }),
      };
    }
    return this.connected.workflows;
  }

  /**
   * Starts or signals a story's workflow. The embedded worker has no credentials of its own, so this command's are left
   * for it; one that only attaches does not replace those that a live run is using.
   */
  async send(
    task: TaskRef,
    { decision, attaching = false }: { decision?: Decision | undefined; attaching?: boolean },
  ): Promise<Workflows> {
    const workflows = await this.workflows();
    if (this.embedded && !(attaching && (await this.home.readCredentials(task.taskId)))) {
      const { passEnv } = resolveSettings((await new TaskDir(task.taskDir).readRequest()).layers).settings;
      await this.home.leaveCredentials(task.taskId, this.env, passEnv);
    }
    await workflows.start(task, decision);
    return workflows;
  }

  /** Restarts an embedded service that has crashed. True if it did. */
  async revive(): Promise<boolean> {
    const health = this.embedded ? await serviceHealth(this.home) : "running";
    if (health === "running") return false;
    if (health === "stopped")
      throw new ServiceStoppedError("The service was stopped. The same command continues the run.");
    if (++this.restarts > MAX_RESTARTS)
      throw new Error(`The embedded service keeps failing. See the logs in ${this.home.service}.`);
    this.notify("The embedded service is down. Restarting it.");
    await this.workflows();
    return true;
  }

  async close(): Promise<void> {
    await this.connected?.workflows.close();
    this.connected = undefined;
  }
}
