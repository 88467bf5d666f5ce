import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import {
  ApplicationFailure,
  Client,
  Connection,
  WithStartWorkflowOperation,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowExecutionInfo,
  WorkflowFailedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
} from "@temporalio/client";
import pRetry from "p-retry";
import { getErrorMessage, InputError } from "../lib/errors.js";
import type { ExternalTemporal } from "../service/external.js";
import { SEARCH_ATTRIBUTES } from "../service/rules/search-attributes.js";
import {
  COMMAND_FAILURES,
  type Memo,
  type Moved,
  type MoveRef,
  type Refusal,
  type TaskOutcome,
  type TaskRef,
  taskQueue,
  toWorkflowId,
} from "../workflows/contract.js";
import { buildStartOptions, type Label, type StartOptions } from "./start-options.js";
import { CALL_MS, callWithRetries, getRootMessage } from "./temporal-calls.js";
import { Schedules } from "./temporal-schedules.js";

/** How a workflow closed: with an outcome, or with the reason that it has none. `unknown`: the server has lost it. */
export type Closed<Outcome = TaskOutcome> = { outcome: Outcome } | { failure: string } | "unknown";

export interface Command {
  name: string;
  argument: object;
}

/** What came of a command. One that got no answer may still be applied. */
export type Reply = "applied" | { ignored: string } | "no answer";

/** One execution of a workflow, as Temporal shows it to any machine. */
export interface Execution extends Memo {
  type: string;
  open: boolean;
  startedAt: number;
}

/** Temporal's numbers for the types of search attributes. */
const INDEXED_AS = { KEYWORD: 2, INT: 3, DOUBLE: 4 } as const;

const UPDATE_TRIES = 3;

/** The story workflows on one Temporal server. Loading this module takes a while, so it is imported when needed. */
export class Workflows {
  readonly schedules: Schedules;

  private constructor(
    private readonly client: Client,
    private readonly notify: (message: string) => void,
  ) {
    this.schedules = new Schedules(client);
  }

  static async connect(
    { connection, namespace }: ExternalTemporal,
    { starting, notify }: { starting: boolean; notify(message: string): void },
  ): Promise<Workflows> {
    // Without the SDK's retries: one that is due when the connection closes throws from a timer, and ends the process.
    const connected = await Connection.connect({ ...connection, connectTimeout: "10s", interceptors: [] }).catch(
      (error: unknown) => {
        throw new InputError(
          `Temporal does not answer at ${connection.address}: ${getErrorMessage(error)}. Start it, or unset TEMPORAL_ADDRESS to use the embedded server.`,
        );
      },
    );
    // A server that has just started listens before it knows its namespace.
    await pRetry(() => connected.workflowService.describeNamespace({ namespace }), {
      retries: starting ? 200 : 0,
      minTimeout: 50,
      factor: 1,
    }).catch(async (error: unknown) => {
      await connected.close();
      throw new InputError(
        `The Temporal namespace "${namespace}" cannot be used: ${getErrorMessage(error)}. Create it, or set TEMPORAL_NAMESPACE.`,
      );
    });
    return new Workflows(new Client({ connection: connected, namespace }), notify);
  }

  /** Starts a task's workflow unless it is open. Gives whether it was open. */
  start(task: TaskRef, label: Label): Promise<boolean> {
    return this.withStartOptions(task, label, async (options) => {
      try {
        await callWithRetries(this.client, () => this.client.workflow.start(label.type, options));
        return false;
      } catch (error) {
        if (error instanceof WorkflowExecutionAlreadyStartedError) return true;
        throw error;
      }
    });
  }

  /** Signal-with-Start. Temporal keeps the signal until a worker takes it, and there is no answer. */
  async signal(task: TaskRef, label: Label, { name, argument }: Command, requestId?: string): Promise<void> {
    const signal = { signal: name, signalArgs: requestId ? [argument, requestId] : [argument] };
    await this.withStartOptions(task, label, (options) =>
      callWithRetries(this.client, () => this.client.workflow.signalWithStart(label.type, { ...options, ...signal })),
    );
  }

  /**
   * Update-with-Start. An Update is lost unless a worker accepts it, so one that gets no answer is sent as a signal too.
   * `beforeRetry` is called when a workflow that was closing has closed, and the command is about to start the next.
   */
  async command(task: TaskRef, label: Label, command: Command, beforeRetry = async () => {}): Promise<Reply> {
    for (let tries = 1; ; tries++) {
      const updateId = randomUUID();
      try {
        await this.update(task, label, command, updateId);
        return "applied";
      } catch (error) {
        const cause = error instanceof WorkflowUpdateFailedError ? error.cause : undefined;
        const failure = cause instanceof ApplicationFailure ? cause : undefined;
        if (failure?.type === COMMAND_FAILURES.ignored) return { ignored: failure.message };
        if (failure?.type !== COMMAND_FAILURES.closing) {
          await this.signal(task, label, command, updateId);
          return "no answer";
        }
      }
      // A workflow that closes every time, as one does whose story is refused, says why in its result.
      if (tries === UPDATE_TRIES) return "no answer";
      await this.closed(task.taskId, AbortSignal.timeout(CALL_MS)).catch(() => {});
      await beforeRetry();
    }
  }

  /** Resolves when the story's workflow closes. Rejects if the server goes away first. */
  async closed<Outcome = TaskOutcome>(taskId: string, signal: AbortSignal): Promise<Closed<Outcome>> {
    // Temporal's client adds a listener for each long poll, and removes none.
    setMaxListeners(0, signal);
    try {
      return { outcome: await this.client.withAbortSignal(signal, () => this.handle(taskId).result()) };
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return "unknown";
      if (!(error instanceof WorkflowFailedError)) throw error;
      return { failure: getRootMessage(error) };
    }
  }

  async cancel(taskId: string): Promise<void> {
    await callWithRetries(this.client, () => this.handle(taskId).cancel()).catch(unlessNoWorkflow);
  }

  async terminate(taskId: string, reason: string): Promise<void> {
    await callWithRetries(this.client, () => this.handle(taskId).terminate(reason)).catch(unlessNoWorkflow);
  }

  /** The latest execution of a task's workflow. */
  async describe(taskId: string): Promise<Execution | undefined> {
    const found = await callWithRetries(this.client, () => this.handle(taskId).describe()).catch(unlessNoWorkflow);
    return found && toExecution(found)[0];
  }

  /** Every host's stories and jobs that the server still has, and the open sync workflows. It can lag by a moment. */
  async list(): Promise<Execution[]> {
    const query = "WorkflowType IN ('story', 'pr') OR (WorkflowType = 'mirror' AND ExecutionStatus = 'Running')";
    return callWithRetries(this.client, async () => {
      const found: Execution[] = [];
      for await (const each of this.client.workflow.list({ query })) found.push(...toExecution(each));
      return found;
    });
  }

  move(ref: MoveRef): Promise<Moved | Refusal> {
    return this.client.workflow
      .execute("move", {
        workflowId: toWorkflowId(`move-${ref.host}-${ref.from.task.taskId}`),
        workflowIdConflictPolicy: "USE_EXISTING",
        taskQueue: taskQueue(ref.host, "control"),
        args: [ref],
      })
      .catch((error: unknown) => {
        throw new Error(`${ref.host} could not take the story over: ${getRootMessage(error)}`);
      });
  }

  async namespaceId(): Promise<string> {
    const { namespace } = this.client.options;
    const found = await callWithRetries(this.client, () =>
      this.client.workflowService.describeNamespace({ namespace }),
    );
    return found.namespaceInfo?.id ?? "";
  }

  async hasWorker(host: string): Promise<boolean> {
    const { namespace } = this.client.options;
    const request = { namespace, taskQueue: { name: taskQueue(host, "control") }, taskQueueType: 1 };
    const queue = await callWithRetries(this.client, () => this.client.workflowService.describeTaskQueue(request));
    return queue.pollers.length > 0;
  }

  async close(): Promise<void> {
    await this.client.connection.close();
  }

  private update(task: TaskRef, label: Label, { name, argument }: Command, updateId: string): Promise<unknown> {
    return this.withStartOptions(task, label, (options) => {
      const startWorkflowOperation = new WithStartWorkflowOperation(label.type, {
        ...options,
        workflowIdConflictPolicy: "USE_EXISTING",
      });
      return this.client.withDeadline(Date.now() + CALL_MS, () =>
        this.client.workflow.executeUpdateWithStart(name, { args: [argument], updateId, startWorkflowOperation }),
      );
    });
  }

  /** Makes a call that may start a workflow. The search attributes are registered if the server does not know them. */
  private async withStartOptions<T>(
    task: TaskRef,
    label: Label,
    start: (options: StartOptions) => Promise<T>,
  ): Promise<T> {
    const options = buildStartOptions(task, label);
    try {
      return await start(options);
    } catch (error) {
      if (!lacksSearchAttributes(error)) throw error;
    }
    try {
      await this.registerSearchAttributes();
      // It takes a server some seconds to learn of them.
      return await pRetry(() => start(options), {
        retries: 30,
        minTimeout: 500,
        factor: 1,
        shouldRetry: lacksSearchAttributes,
      });
    } catch (error) {
      if (error instanceof WorkflowUpdateFailedError) throw error;
      this.notify(`The story has no search attributes, which could not be registered: ${getRootMessage(error)}`);
      return start({ ...options, typedSearchAttributes: [] });
    }
  }

  private async registerSearchAttributes(): Promise<void> {
    const { namespace } = this.client.options;
    const { operatorService } = this.client.connection as Connection;
    const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
    const missing = Object.values(SEARCH_ATTRIBUTES).filter(({ name }) => !(name in customAttributes));
    const searchAttributes = Object.fromEntries(missing.map(({ name, type }) => [name, INDEXED_AS[type]]));
    if (missing.length > 0) await operatorService.addSearchAttributes({ namespace, searchAttributes });
  }

  private handle(taskId: string): WorkflowHandle {
    return this.client.workflow.getHandle(toWorkflowId(taskId));
  }
}

function lacksSearchAttributes(error: unknown): boolean {
  return !(error instanceof WorkflowUpdateFailedError) && /search attribute/i.test(getRootMessage(error));
}

function toExecution({ type, status, startTime, memo }: Omit<WorkflowExecutionInfo, "raw">): Execution[] {
  if (!memo?.task) return [];
  return [{ ...(memo as unknown as Memo), type, open: status.name === "RUNNING", startedAt: startTime.getTime() }];
}

function unlessNoWorkflow(error: unknown): undefined {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
  return undefined;
}
