import { setTimeout as sleep } from "node:timers/promises";
import { getErrorMessage, InputError } from "../lib/errors.js";
import { JOB_KINDS } from "../pull-requests/rules/job.js";
import { withoutSecrets } from "../run/known-secrets.js";
import type { SignalName } from "../run/rules/endings.js";
import type { SignalArgument } from "../run/rules/signals.js";
import { toSyncId, toSyncRef, toWorkflowId, WAKE } from "../workflows/contract.js";
import { findRun, type ListedRun } from "./run-index.js";
import type { WorkflowSender } from "./task-sender.js";
import type { Execution } from "./temporal.js";

/** A run as Temporal shows it to every machine. Its record is on its host. `run_id` is empty until it has a run. */
export interface RemoteRun extends ListedRun {
  summary: string | null;
  /** The number of the stop that it is at, for a signal's `when`. */
  stop: number | null;
}

const POLL_MS = 500;

/** The runs of the other hosts that share an external Temporal namespace. On the embedded server there are none. */
export class FleetClient {
  constructor(private readonly sender: WorkflowSender) {}

  /** The latest run of each story on another host. */
  async list(): Promise<RemoteRun[]> {
    if (this.sender.backend.embedded) return [];
    const self = await this.sender.home.hostName();
    return (await this.latest()).filter(({ task }) => task.host !== self).map(toRemoteRun);
  }

  /** The run of that name, if it belongs to another host. While Temporal does not answer, this host's runs count as its own. */
  async find(name: string): Promise<RemoteRun | undefined> {
    const { backend, home } = this.sender;
    if (backend.embedded) return undefined;
    const local = await findRun(home, name).then(
      async ({ dir }) => dir.readPlan(),
      () => undefined,
    );
    const found = local ? await this.describe(local.taskId).catch(() => undefined) : await this.named(name);
    if (!found || found.task.host === (await home.hostName())) return undefined;
    // An earlier run of the story may have been this host's.
    const isEarlier = local && name !== local.taskId && (found.standing?.run?.runId ?? local.runId) !== local.runId;
    return isEarlier ? undefined : toRemoteRun(found);
  }

  /** Sends a command and waits for its host to apply it. Throws an `InputError` if the run ignores it. */
  async signal(
    { task_id: taskId, host }: RemoteRun,
    name: SignalName,
    argument: SignalArgument = {},
  ): Promise<RemoteRun> {
    const before = await this.current(taskId);
    const { run } = before.standing ?? {};
    if (before.type === "mirror") throw new InputError(`${taskId} has no run yet on ${host}.`);
    // A cancelled workflow has not seen its last stop.
    const when =
      name === "pause" || name === "steer" || !before.open ? undefined : isStopped(before) ? run?.stops : "working";
    const command = {
      name,
      argument: await withoutSecrets({ run_id: run?.runId, when, ...argument }, this.sender.env),
    };
    const label = { ...before, type: before.type === "pr" ? "pr" : "story" } as const;
    const reply = await (await this.sender.backend.reach()).command(before.task, label, command);
    if (typeof reply === "object") throw new InputError(`Cannot ${name} ${run?.runId ?? taskId}. ${reply.ignored}`);
    const now = await this.current(taskId);
    if (reply === "applied" || !now.open) return toRemoteRun(now);
    throw new Error(
      `${host} has not answered, and gets the signal when it does. If it is lost: story-develop resume ${taskId} --host NAME`,
    );
  }

  async cancel(run: RemoteRun): Promise<void> {
    await (await this.sender.backend.reach()).cancel(run.task_id);
  }

  /** Resolves when the run stops. `onChange` is called with it at first, and whenever it has moved on. */
  async stopped(
    { task_id: taskId }: RemoteRun,
    { onChange, signal }: { onChange?(run: RemoteRun): void; signal?: AbortSignal } = {},
  ): Promise<RemoteRun> {
    for (let shown = ""; ; await sleep(POLL_MS, undefined, { signal })) {
      const now = await this.current(taskId);
      const run = toRemoteRun(now);
      if (run.updated_at !== shown) onChange?.(run);
      shown = run.updated_at;
      if (!now.open || now.standing?.run?.phase === "waiting") return run;
    }
  }

  /**
   * Moves a story to another host, which continues from its checkpoint. `to` is `here`, a host's name or the start of one.
   * The old host can then push nothing. `repo` is the checkout on the new host, where its TOML does not tell.
   */
  async move(name: string, to: string, { repo }: { repo?: string | undefined } = {}): Promise<RemoteRun> {
    const { backend, home } = this.sender;
    if (backend.embedded)
      throw new InputError("A run can move only between hosts that share a Temporal server. Set TEMPORAL_ADDRESS.");
    const local = await findRun(home, name).catch(() => undefined);
    const found = await this.named(local ? (await local.dir.readPlan()).taskId : name);
    if (!found) throw new InputError(`Temporal has no run named "${name}". "story-develop list" shows the runs.`);
    if (found.type === "pr")
      throw new InputError("Only a story's run can move. Run that command again on the other host.");
    const [workflows, host, taskId] = [await backend.reach(), await this.findHost(to), toStoryId(found)];
    const sync = await workflows.describe(toSyncId(taskId));
    const hasSyncState = sync?.open && sync.task.host !== host;
    if (found.task.host === host && !hasSyncState) return toRemoteRun(found);

    const { title } = found;
    const from = {
      task: { ...found.task, taskId },
      title,
      repo: found.repo,
      source: sync?.open ? sync.source : undefined,
    };
    const moved = await workflows.move({ host, from, repo, isUnbegun: !found.standing?.run });
    if ("refused" in moved) throw new InputError(moved.refused);
    const label = { title, repo: moved.repo, replaces: true };
    if (moved.oldWatch) await workflows.terminate(moved.oldWatch, `The story has moved to ${host}.`);
    await workflows.start(moved.task, { ...label, type: "story" });
    if (moved.source)
      await workflows.signal(
        toSyncRef(moved.task),
        { ...label, type: "mirror", source: moved.source },
        { name: WAKE, argument: {} },
      );
    for (;;) {
      const now = await this.current(taskId);
      if (now.standing?.run || !now.open) return toRemoteRun(now);
      await sleep(POLL_MS / 5);
    }
  }

  private async findHost(given: string): Promise<string> {
    const { backend, home } = this.sender;
    const [workflows, self] = [await backend.reach(), await home.hostName()];
    const known = [...new Set([self, ...(await workflows.list()).map(({ task }) => task.host)])];
    const [alike, another] = known.filter((host) => host.startsWith(given));
    const host = given === "here" ? self : alike && !another ? alike : given;
    if (await workflows.hasWorker(host)) return host;
    throw new InputError(
      `No worker is serving a host named ${host}. A worker prints its host's name as it starts. Known: ${known.join(", ")}.`,
    );
  }

  private async named(given: string): Promise<Execution | undefined> {
    const name = given.trim();
    const all = await this.latest().catch((error: unknown) => {
      throw new InputError(
        `No run on this host is named "${name}", and the others cannot be asked. ${getErrorMessage(error)}`,
      );
    });
    const listNames = (each: Execution) => {
      const { runId, branch } = each.standing?.run ?? {};
      return [toStoryId(each), runId, branch, toWorkflowId(toStoryId(each))];
    };
    const exact = all.filter((each) => listNames(each).includes(name));
    const starting = all.filter(
      (each) =>
        name &&
        listNames(each)
          .slice(0, 2)
          .some((id) => id?.startsWith(name)),
    );
    const [match, ...others] = exact.length > 0 ? exact : starting;
    if (others.length > 0) throw new InputError(`"${name}" fits ${others.length + 1} runs. Give more of the id.`);
    return match && this.current(toStoryId(match));
  }

  /** For each story its latest workflow, or its sync workflow while it has none. */
  private async latest(): Promise<Execution[]> {
    const all = await (await this.sender.backend.reach()).list();
    const rank = ({ type, startedAt }: Execution) => (type === "mirror" ? 0 : startedAt);
    return [...new Map(all.sort((a, b) => rank(a) - rank(b)).map((each) => [toStoryId(each), each])).values()];
  }

  private async describe(taskId: string): Promise<Execution | undefined> {
    const workflows = await this.sender.backend.reach();
    return (await workflows.describe(taskId)) ?? workflows.describe(toSyncId(taskId));
  }

  private async current(taskId: string): Promise<Execution> {
    const found = await this.describe(taskId);
    if (!found) throw new InputError(`Temporal no longer has ${taskId}.`);
    return found;
  }
}

function toStoryId({ type, task }: Execution): string {
  return type === "mirror" ? task.taskId.slice(toSyncId("").length) : task.taskId;
}

function isStopped({ standing }: Execution): boolean {
  const phase = standing?.run?.phase ?? "developing";
  return phase !== "developing" && phase !== "delivering";
}

function toRemoteRun(execution: Execution): RemoteRun {
  const { task, title, repo, standing, open, startedAt } = execution;
  const { run, status = "preparing" } = standing ?? {};
  const taskId = toStoryId(execution);
  const stopped = isStopped(execution);
  // It was cancelled or refused, and so has no stop to show.
  const cutShort = !open && !stopped;
  return {
    host: task.host,
    task_id: taskId,
    workflow_id: toWorkflowId(taskId),
    title,
    repo,
    kind: (execution.type === "pr" && JOB_KINDS.find((kind) => taskId.startsWith(kind))) || "story",
    run_id: run?.runId ?? "",
    run_dir: run ? `${task.taskDir}/${run.runId}` : "",
    branch: run?.branch ?? "",
    phase: cutShort ? "waiting" : (run?.phase ?? "developing"),
    develop_status: cutShort ? "failed" : (stopped && run?.ending?.status) || null,
    summary: cutShort ? `It was ${status}.` : (stopped ? run?.ending?.summary : standing?.doing) || null,
    stop: (stopped && run?.stops) || null,
    round: standing?.round ?? 0,
    stage: stopped || cutShort ? null : status,
    active_agents: [],
    cost_usd: standing?.costUsd ?? 0,
    turns_of_unknown_cost: 0,
    cost_is_estimate: false,
    cost_is_list_price_equivalent: false,
    needs_you: execution.type !== "pr" && (cutShort || (run?.phase === "waiting" && !run.redispatchAt)),
    cancelled: status === "cancelled",
    pr_url: run?.prUrl ?? null,
    resume_after: run?.redispatchAt ?? null,
    updated_at: new Date(standing?.at ?? startedAt).toISOString(),
  };
}
