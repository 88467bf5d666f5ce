import { listLoginVariables } from "../engines/access.js";
import { FORGE_VARIABLES } from "../forges/index.js";
import type { Home } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { npmVariables } from "../registries/npm.js";
import { withoutSecrets } from "../run/known-secrets.js";
import { ensureService, runningEndpoint, serviceHealth } from "../service/embedded.js";
import { externalTemporal, externalWebUi } from "../service/external.js";
import { type JobRef, type Memo, toSyncId, WAKE, type WorkflowType } from "../workflows/contract.js";
import type { RunCommand } from "./commands.js";
import type { Workflows } from "./temporal.js";

/** The embedded service was stopped while a command was waiting on it. The run is intact. */
export class ServiceStoppedError extends Error {
  override readonly name = "ServiceStoppedError";
}

/** A story's workflow is open on another host. */
export class ElsewhereError extends InputError {
  constructor(
    taskId: string,
    readonly host: string,
  ) {
    super(`${taskId} is on the host ${host}. Name it by that id to follow or answer it from here.`);
  }
}

/** What it takes to start and label a task's workflow, and to leave its credentials. */
export interface WorkflowSubject {
  workflow: WorkflowType;
  title: string;
  repo: string;
  source?: Memo["source"];
  /** Null for a workflow that needs no credentials. */
  passEnv: readonly string[] | null;
}

export interface WorkflowRequest {
  command?: RunCommand | undefined;
  /** For a workflow that polls: has it look now. */
  wake?: boolean;
  /** It only looks on, so its credentials do not replace those that a live run is using. */
  attaching?: boolean;
  /** Sent only to a workflow that is open already. */
  ifOpen?: RunCommand | undefined;
  /** `if open` starts no workflow to cancel. */
  cancel?: "always" | "if open" | undefined;
}

/** More restarts than this within the window are a service that cannot stay up. */
const RESTARTS = { most: 30, windowMs: 60_000 };

/** Temporal as a client sees it: an external server, or the embedded one, started when first needed. */
export class Backend {
  private connected: { address: string; workflows: Workflows } | undefined;
  private restarts: number[] = [];

  constructor(
    readonly home: Home,
    private readonly env: Environment,
    private readonly notify: (message: string) => void,
    private readonly keepsCredentials: boolean,
  ) {}

  get embedded(): boolean {
    return externalTemporal(this.env) === undefined;
  }

  /** The server as it was last reached. */
  get workflows(): Workflows | undefined {
    return this.connected?.workflows;
  }

  /**
   * Starts a story's workflow unless it is open, and sends the request. The embedded worker has no credentials of its own,
   * so this command's are left for it. `served` tells whether a worker is there to act.
   */
  async send(
    task: JobRef,
    subject: WorkflowSubject,
    given: WorkflowRequest,
  ): Promise<{ served: boolean; wasOpen: boolean }> {
    // Both end up in Temporal's history.
    const [title, request] = await withoutSecrets([subject.title, given] as const, this.env);
    if (
      this.embedded &&
      subject.passEnv &&
      request.cancel !== "if open" &&
      !((request.attaching || this.keepsCredentials) && (await this.home.readCredentials(task.taskId)))
    )
      await this.leaveCredentials(task.taskId, subject.passEnv);
    for (;;) {
      let reached = false;
      try {
        const workflows = await this.connect(() => {
          reached = true;
        });
        const label = { type: subject.workflow, title, repo: subject.repo, source: subject.source };
        if (!request.wake) await this.requireOwn(task.taskId);
        const signal = request.wake ? { name: WAKE, argument: {} } : request.command;
        const wasOpen = request.cancel !== "if open" && (await workflows.start(task, label, signal));
        // Another host may have started it at the same moment.
        if (wasOpen && subject.workflow !== "dispatch") await this.requireOwn(task.taskId);
        if (wasOpen && request.ifOpen) await workflows.start(task, label, request.ifOpen);
        if (request.cancel) await workflows.cancel(task.taskId);
        return { wasOpen, served: this.embedded || request.wake === true || (await workflows.hasWorker(task.host)) };
      } catch (error) {
        // A command names the stop that it answers, so sending it twice does no harm.
        if (!reached || (await this.health()) !== "crashed") throw error;
        this.countRestart();
      }
    }
  }

  /** The host on which a task's workflow or its sync workflow is open, unless that is this one. */
  async findOtherHost(taskId: string): Promise<string | undefined> {
    if (this.embedded) return undefined;
    const [workflows, self] = await Promise.all([this.reach(), this.home.hostName()]);
    const found = await Promise.all([taskId, toSyncId(taskId)].map((id) => workflows.describe(id)));
    return found.find((each) => each?.open && each.task.host !== self)?.task.host;
  }

  async requireOwn(taskId: string): Promise<void> {
    const host = await this.findOtherHost(taskId);
    if (host) throw new ElsewhereError(taskId, host);
  }

  /** For the embedded worker: the part of this command's environment that a task needs. */
  async leaveCredentials(taskId: string, passed: readonly string[]): Promise<void> {
    const needed = [...(await listLoginVariables()), ...FORGE_VARIABLES, ...(await npmVariables(this.env))];
    await this.home.leaveCredentials(taskId, this.env, [...passed, ...needed]);
  }

  /** The server, started if it is the embedded one. */
  reach(): Promise<Workflows> {
    return this.connect(() => {});
  }

  async health(): Promise<"running" | "stopped" | "crashed"> {
    return this.embedded ? serviceHealth(this.home) : "running";
  }

  /** Whether the embedded service has crashed, and should be sent to again. */
  async needsRestart(): Promise<boolean> {
    const health = await this.health();
    if (health === "stopped")
      throw new ServiceStoppedError("The service was stopped. The same command continues the run.");
    if (health === "crashed") this.countRestart();
    return health === "crashed";
  }

  async whereIs(workflowId: string): Promise<{ address: string; namespace: string; webUi: string | null } | undefined> {
    const external = externalTemporal(this.env);
    const { address, uiUrl } = external
      ? { address: external.connection.address, uiUrl: externalWebUi(external, this.env) }
      : ((await runningEndpoint(this.home)) ?? {});
    const namespace = external?.namespace ?? "default";
    const page = ["namespaces", namespace, "workflows", workflowId].map(encodeURIComponent).join("/");
    return address ? { address, namespace, webUi: uiUrl ? `${uiUrl}/${page}` : null } : undefined;
  }

  async close(): Promise<void> {
    await this.connected?.workflows.close();
    this.connected = undefined;
  }

  private countRestart(): void {
    this.restarts = [...this.restarts.filter((at) => at > Date.now() - RESTARTS.windowMs), Date.now()];
    if (this.restarts.length > RESTARTS.most)
      throw new Error(`The embedded service keeps failing. See the logs in ${this.home.service}.`);
    this.notify("The embedded service is down, and is being restarted.");
  }

  /** `onListening` is called once the server is known to be able to start. */
  private async connect(onListening: () => void): Promise<Workflows> {
    const external = externalTemporal(this.env);
    // The client library loads while the server starts.
    const [embedded, { Workflows }] = await Promise.all([
      external ? undefined : ensureService(this.home, this.env, this.notify),
      import("./temporal.js"),
    ]);
    onListening();
    const target = external ?? { connection: { address: embedded?.address ?? "" }, namespace: "default" };
    // A connection to a server that was killed backs off for longer than a new one takes to make.
    const address = `${target.connection.address} ${embedded?.pid}`;
    if (this.connected?.address !== address) {
      await this.close();
      const workflows = await Workflows.connect(target, { starting: !external, notify: this.notify });
      this.connected = { address, workflows };
    }
    return this.connected.workflows;
  }
}
