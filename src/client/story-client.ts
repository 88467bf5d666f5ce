import { basename } from "node:path";
import { Home } from "../adapters/host/home.js";
import { TaskDir } from "../adapters/run-store/task-dir.js";
import type { Environment } from "../domain/environment.js";
import { InputError } from "../domain/errors.js";
import { settingsDigest, storyDigest } from "../domain/identity.js";
import { currentStop } from "../domain/run/record.js";
import { stopService } from "../service/embedded.js";
import type { Decision, TaskRef } from "../workflows/contract.js";
import { Backend } from "./backend.js";
import { type Explanation, explain } from "./explain.js";
import { StoryHandle } from "./handle.js";
import { type RunSnapshot, snapshotOf } from "./report.js";
import { buildRequest, renewRequest, type SettingsOptions, type StoryOptions, withEarlierFlags } from "./request.js";

export interface ClientOptions {
  /** Defaults to the process's. It decides the state directory, the Temporal server and a run's credentials. */
  env?: Environment;
  /** Told what is worth telling a person, such as a download in progress. */
  onNotice?(message: string): void;
}

/** Starts stories and answers their stops. Close it when done; runs carry on without it. */
export class StoryClient {
  private readonly env: Environment;
  private readonly home: Home;
  private readonly notify: (message: string) => void;
  private readonly backend: Backend;

  constructor({ env = process.env, onNotice = () => {} }: ClientOptions = {}) {
    this.env = env;
    this.home = Home.of(env);
    this.notify = onNotice;
    this.backend = new Backend(this.home, env, onNotice);
  }

  /**
   * Develops a story, once. A live run is attached to; one that stopped for a reason outside the work (the host, a usage
   * limit, a failed delivery) is continued; any other result is replayed, at no cost.
   */
  async run(options: StoryOptions): Promise<StoryHandle> {
    const request = await buildRequest(options, this.env);
    const taskDir = await TaskDir.ensure(this.home, request.taskId, options.workDir);
    const task = await this.refOf(taskDir);
    const before = await this.snapshot(taskDir);
    if (!before || before.phase === "superseded") {
      await taskDir.writeRequest(request);
      return this.send(task, before, { replacesRun: true });
    }
    const { story, runId, requestDigest } = before.record.plan;
    // A run's rules are fixed, so what this command asks for differently is kept for `redevelop`.
    const wanted = withEarlierFlags(request, await taskDir.readRequest());
    await taskDir.writeRequest(wanted);
    if (storyDigest(story) !== storyDigest(wanted.story)) {
      throw new InputError(
        `The story was edited after run ${runId} began. To develop it as it is now, on a new branch: story-develop redevelop ${runId}`,
      );
    }
    if (settingsDigest(wanted.layers) !== requestDigest) {
      this.notify(
        `Run ${runId} keeps the settings it began with. To start again with the new ones: story-develop redevelop ${runId}`,
      );
    }
    const decision = continuationOf(before);
    if (before.result && !decision) return new StoryHandle(task, before);
    return this.send(task, before, { decision, attaching: !decision });
  }

  /** Answers a stopped run, named by its run id, its task id, or the start of either. */
  async decide(name: string, decision: Decision, options: SettingsOptions = {}): Promise<StoryHandle> {
    const { taskDir, run } = await this.find(name);
    const task = await this.refOf(taskDir);
    const { runId } = run.record.plan;
    if (!run.result)
      throw new InputError(`Run ${runId} is still working. Wait for it to stop, or run: story-develop cancel ${runId}`);
    if (decision === "redevelop") {
      await taskDir.writeRequest(await renewRequest(await taskDir.readRequest(), options, this.env));
      return this.send(task, run, { decision, replacesRun: true });
    }
    if (run.phase === "waiting") return this.send(task, run, { decision });
    if (run.phase === (decision === "abandon" ? "abandoned" : "delivered")) return new StoryHandle(task, run);
    throw new InputError(`Run ${runId} is ${run.phase}. To develop the story again: story-develop redevelop ${runId}`);
  }

  /** Ends a working run's turns and checks. Its branch and rounds are kept, and it can be resumed. */
  async cancel(name: string): Promise<StoryHandle> {
    const { taskDir, run } = await this.find(name);
    const task = await this.refOf(taskDir);
    if (run.result) return new StoryHandle(task, run);
    const handle = await this.send(task, run, { attaching: true });
    await (await this.backend.workflows()).cancel(task.taskId);
    return handle;
  }

  /** The settings that a run would have, each with the layer it comes from. */
  explain(options: Parameters<typeof explain>[0]): Promise<Explanation> {
    return explain(options, this.env);
  }

  /** Ends the embedded Temporal server and its worker. False if they were not running. */
  stopService(): Promise<boolean> {
    return stopService(this.home);
  }

  /** A workflow's page in the embedded Web UI, once this client has used that server. */
  webUiLink(workflowId: string): string | undefined {
    return this.backend.uiUrl && `${this.backend.uiUrl}/namespaces/default/workflows/${encodeURIComponent(workflowId)}`;
  }

  close(): Promise<void> {
    return this.backend.close();
  }

  private async send(
    task: TaskRef,
    before: RunSnapshot | undefined,
    how: { decision?: Decision | undefined; attaching?: boolean; replacesRun?: boolean },
  ): Promise<StoryHandle> {
    const workflows = await this.backend.send(task, how);
    const served = this.backend.embedded || (await workflows.hasWorker(task.host));
    if (!served)
      this.notify('No worker is serving this host. The story waits for "story-develop worker" to be started here.');
    return new StoryHandle(task, before, {
      backend: this.backend,
      workflows,
      replacesRun: how.replacesRun ?? false,
      served,
    });
  }

  private async refOf(taskDir: TaskDir): Promise<TaskRef> {
    return { taskId: basename(taskDir.path), taskDir: taskDir.path, host: await this.home.hostName() };
  }

  private async snapshot(taskDir: TaskDir): Promise<RunSnapshot | undefined> {
    const dir = await taskDir.currentRun();
    return dir && snapshotOf(dir);
  }

  private async find(name: string): Promise<{ taskDir: TaskDir; run: RunSnapshot }> {
    const matches: TaskDir[] = [];
    for (const taskDir of await TaskDir.all(this.home)) {
      const runId = await taskDir.currentRunId();
      if (name && runId && [runId, basename(taskDir.path)].some((id) => id.startsWith(name))) matches.push(taskDir);
    }
    const [taskDir, another] = matches;
    if (another)
      throw new InputError(
        `"${name}" fits several stories: ${matches.map(({ path }) => basename(path)).join(", ")}. Give more of the id.`,
      );
    const run = taskDir && (await this.snapshot(taskDir));
    if (!taskDir || !run)
      throw new InputError(
        `No story's latest run in ${this.home.runs} is named "${name}". Give a run id or a task id.`,
      );
    return { taskDir, run };
  }
}

function continuationOf({ phase, record }: RunSnapshot): Decision | undefined {
  const stop = phase === "waiting" ? currentStop(record) : undefined;
  if (stop?.deliveryError && stop.status === "approved") return "deliver";
  return stop?.status === "infra_failed" || stop?.status === "interrupted" ? "resume" : undefined;
}
