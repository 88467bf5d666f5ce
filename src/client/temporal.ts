import {
  Client,
  Connection,
  WorkflowFailedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from "@temporalio/client";
import pRetry from "p-retry";
import { InputError, messageOf } from "../domain/errors.js";
import type { ExternalTemporal } from "../service/external.js";
import {
  type Decision,
  STORY_WORKFLOW,
  type StoryOutcome,
  storyWorkflowId,
  type TaskRef,
  taskQueue,
} from "../workflows/contract.js";

/** How a workflow closed: with an outcome, or with the reason that it has none. */
export type Closed = { outcome: StoryOutcome } | { failure: string };

/** The story workflows on one Temporal server. Loading this module takes a while, so it is imported when needed. */
export class Workflows {
  private constructor(private readonly client: Client) {}

  static async connect(
    { connection, namespace }: ExternalTemporal,
    { starting }: { starting: boolean },
  ): Promise<Workflows> {
    const connected = await Connection.connect({ ...connection, connectTimeout: "10s" }).catch((error: unknown) => {
      throw new InputError(
        `Temporal does not answer at ${connection.address}: ${messageOf(error)}. Start it, or unset TEMPORAL_ADDRESS to use the embedded server.`,
      );
    });
    // A server that has just started listens before it knows its namespace.
    await pRetry(() => connected.workflowService.describeNamespace({ namespace }), {
      retries: starting ? 200 : 0,
      minTimeout: 50,
      factor: 1,
    }).catch(async (error: unknown) => {
      await connected.close();
      throw new InputError(
        `The Temporal namespace "${namespace}" cannot be used: ${messageOf(error)}. Create it, or set TEMPORAL_NAMESPACE.`,
      );
    });
    return new Workflows(new Client({ connection: connected, namespace }));
  }

  /** Starts the story's workflow unless it is open, and signals it the decision, if there is one. */
  async start(task: TaskRef, decision?: Decision): Promise<void> {
    const options = {
      workflowId: storyWorkflowId(task.taskId),
      workflowIdConflictPolicy: "USE_EXISTING" as const,
      taskQueue: taskQueue(task.host, "control"),
      staticSummary: `Story ${task.taskId}`,
      args: [task],
    };
    if (decision)
      await this.client.workflow.signalWithStart(STORY_WORKFLOW, { ...options, signal: decision, signalArgs: [] });
    else await this.client.workflow.start(STORY_WORKFLOW, options);
  }

  /** Resolves when the story's workflow closes. Rejects if the server goes away first. */
  async closed(taskId: string, signal: AbortSignal): Promise<Closed> {
    try {
      return { outcome: await this.client.withAbortSignal(signal, () => this.handle(taskId).result()) };
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return { failure: "Temporal no longer knows its workflow" };
      if (!(error instanceof WorkflowFailedError)) throw error;
      let cause: Error = error;
      while (cause.cause instanceof Error) cause = cause.cause;
      return { failure: cause.message };
    }
  }

  async cancel(taskId: string): Promise<void> {
    await this.handle(taskId).cancel();
  }

  async hasWorker(host: string): Promise<boolean> {
    const { namespace } = this.client.options;
    const queue = await this.client.workflowService.describeTaskQueue({
      namespace,
      taskQueue: { name: taskQueue(host, "control") },
      taskQueueType: 1,
    });
    return queue.pollers.length > 0;
  }

  async close(): Promise<void> {
    await this.client.connection.close();
  }

  private handle(taskId: string): WorkflowHandle<() => Promise<StoryOutcome>> {
    return this.client.workflow.getHandle(storyWorkflowId(taskId));
  }
}
