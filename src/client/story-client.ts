import { basename } from "node:path";
import { requireNoEpic, requireSameDependencies } from "../epics/earlier-stories.js";
import type { Home } from "../host/home.js";
import type { Environment } from "../lib/environment.js";
import { getErrorMessage } from "../lib/errors.js";
import type { SpendOptions } from "../maintenance/spend-report.js";
import type { StatsOptions } from "../memory/outcomes.js";
import type { StatsReport } from "../memory/rules/stats.js";
import { CANCELLED } from "../run/rules/endings.js";
import { digestSettings, requireSameStory } from "../run/rules/identity.js";
import { findPrJob } from "../run/rules/plan.js";
import { findRedispatchTime } from "../run/rules/usage-limits.js";
import { readConversation } from "../run/store/reports.js";
import { RunDir } from "../run/store/run-dir.js";
import { TaskDir } from "../run/store/task-dir.js";
import { listSyncStates, readSyncState } from "../run/store/tracker-sync-file.js";
import { stopService } from "../service/embedded.js";
import type { SpendReport } from "../spend/report.js";
import { describePosition } from "../trackers/rules/story-status.js";
import type { SourceOptions, StorySource } from "../trackers/source.js";
import type { AgentActivity } from "./activity.js";
import { type Backend, ServiceStoppedError, type WorkflowSubject } from "./backend.js";
import { type BriefOptions, reviewBrief } from "./brief.js";
import { type ChangedPatch, readChange } from "./change.js";
import {
  buildCommand,
  buildContinueCommand,
  buildDeliverCommand,
  buildResumeCommand,
  type DeliverOptions,
  NotAStoryError,
  type ResumeOptions,
  simulateCommand,
} from "./commands.js";
import type { Diagnosis } from "./doctor/examine.js";
import type { DoctorOptions } from "./doctor/index.js";
import type { PreviewOptions, RunPreview } from "./dry-run.js";
import { EpicClient } from "./epic-client.js";
import { EvalClient } from "./evals/eval-client.js";
import type { ExplainOptions, Explanation } from "./explain.js";
import { FleetClient } from "./fleet.js";
import type { StoryHandle } from "./handle.js";
import type { InitOptions, InitReport } from "./init.js";
import { LessonsClient } from "./lessons-client.js";
import { PluginCall, type PluginOptions } from "./plugin.js";
import { PrClient } from "./pr-client.js";
import { type DeliveryPreview, previewDelivery, previewResume, type ResumePreview } from "./preview.js";
import { type PrunedRun, type PruneOptions, pruneRuns } from "./prune.js";
import { type RunSnapshot, readSnapshot } from "./report.js";
import { buildRequest, renewRequest, type SettingsOptions, type StoryOptions, withEarlierFlags } from "./request.js";
import { findRun, type ListedRun, listRuns, NoRunYetError } from "./run-index.js";
import { ScheduleClient } from "./schedule-client.js";
import { identifySource } from "./source.js";
import { type SplitOptions, type SplitReport, splitStory, writeSplit } from "./split.js";
import { openTaskDir, WorkflowSender } from "./task-sender.js";
import type { WatchReport } from "./watch-client.js";

export interface ClientOptions {
  /** Defaults to the process's. It decides the state directory, the Temporal server and a run's credentials. */
  env?: Environment;
  /** Told what is worth telling a person, such as a download in progress. */
  onNotice?(message: string): void;
  /** A run keeps the credentials that it has, in place of getting this client's with each command. */
  keepsCredentials?: boolean;
}

export interface GateReport {
  pr_gate_id: string | null;
  human_gates_completed: string[];
  human_gates_retained: string[];
  /** False while a tracker has still to be told. */
  gate_complete: boolean;
}

/**
 * Starts stories, watches them and answers their stops. Close it when done; runs carry on without it.
 * A run's `name` is its id or its branch, its story's task id, workflow id or file, or the start of a run id or a task id.
 */
export class StoryClient {
  /** Reviews, converges, merge-gates and watches changes that exist already. */
  readonly pr: PrClient;
  readonly epics: EpicClient;
  readonly evals: EvalClient;
  readonly lessons: LessonsClient;
  /** Recurring stories. */
  readonly schedules: ScheduleClient;
  /** The runs of other hosts. */
  readonly fleet: FleetClient;
  private readonly sender: WorkflowSender;
  private readonly env: Environment;
  private readonly home: Home;

  constructor({ env = process.env, onNotice = () => {}, keepsCredentials }: ClientOptions = {}) {
    this.sender = new WorkflowSender(env, onNotice, keepsCredentials);
    this.pr = new PrClient(this.sender);
    this.epics = new EpicClient(this.sender);
    this.evals = new EvalClient(this.sender);
    this.lessons = new LessonsClient(this.sender);
    this.schedules = new ScheduleClient(this.sender);
    this.fleet = new FleetClient(this.sender);
    this.env = env;
    this.home = this.sender.home;
  }

  /** False on an external Temporal server, which other hosts may share. */
  get isEmbedded(): boolean {
    return this.sender.backend.embedded;
  }

  /** False while the embedded service is stopped or has crashed. */
  async isServiceRunning(): Promise<boolean> {
    return (await this.sender.backend.health()) === "running";
  }

  /**
   * Develops a story, once. A live run is attached to; one that stopped for a reason outside the work (the host, a usage
   * limit, a pause, a failed delivery) is continued; any other result is replayed, at no cost.
   */
  async run(options: StoryOptions): Promise<StoryHandle> {
    const read = await buildRequest(options, this.env);
    const taskDir = await TaskDir.ensure(this.home, read.taskId, options.workDir);
    // A story stays part of its epic when its file is run alone.
    const stored = await taskDir.findRequest();
    if (stored) requireSameDependencies(stored, read);
    else if (await taskDir.currentRunId()) await requireNoEpic(this.home, read);
    const request = stored?.epicId ? { ...read, epicId: stored.epicId, dependsOn: stored.dependsOn } : read;
    const dir = await taskDir.currentRun();
    const before = dir && (await readSnapshot(dir));
    if (!before || before.phase === "superseded") return this.sender.start(taskDir, before, request);
    const { runId, requestDigest } = before.record.plan;
    // A run's rules are fixed, so what this command asks for differently is kept for `redevelop`.
    const wanted = await taskDir.changeRequest((earlier) => withEarlierFlags(request, earlier), request);
    requireSameStory(before.record.plan, wanted.story);
    const command = buildContinueCommand(before, wanted);
    if (digestSettings(wanted.layers) !== requestDigest && !command?.argument.models) {
      this.sender.notify(
        `Run ${runId} keeps the settings it began with. "story-develop resume" can change its limits and models; "story-develop redevelop ${runId}" starts again with the new settings.`,
      );
    }
    if (!command) return this.sender.replay(before);
    if (before.result) simulateCommand(before, command);
    return this.sender.send(taskDir, before, { command, attaching: !before.result });
  }

  /** Reads a runner's task.json. Throws an `InputError` if it is malformed. */
  plugin(options: PluginOptions): Promise<PluginCall> {
    return PluginCall.read(this.sender, options);
  }

  /** One read-only turn that drafts a story's scope cuts, facts and decisions. `briefReportOf` reads its run. */
  reviewBrief(options: BriefOptions): Promise<StoryHandle> {
    return reviewBrief(this.sender, options);
  }

  /** One read-only turn that cuts a story into small ones. Once it has stopped, `writeSplit` writes the epic's folder. */
  split(options: SplitOptions): Promise<StoryHandle> {
    return splitStory(this.sender, options);
  }

  /** Undefined if the run ended without a plan. */
  writeSplit(run: RunSnapshot, out: string): Promise<SplitReport | undefined> {
    return writeSplit(run, out);
  }

  /** What a word names: a story file, an issue's address or, where there is a task server, a task. */
  sourceNamed(name: string, options: SourceOptions = {}): Promise<StorySource> {
    return identifySource(name, options, this.env);
  }

  /** Continues a run on its branch and in its sessions: one that has stopped, or one whose host did. */
  async resume(name: string, options: ResumeOptions = {}): Promise<StoryHandle> {
    const run = await this.inspect(name);
    if (run.phase === "delivered" && run.developStatus === "approved" && !options.answer)
      return this.sender.replay(run);
    return this.sender.command(run, await buildResumeCommand(run, options, this.env));
  }

  async previewResume(name: string, options: ResumeOptions = {}): Promise<ResumePreview> {
    const run = await this.inspect(name);
    return previewResume(simulateCommand(run, await buildResumeCommand(run, options, this.env)));
  }

  /** Pushes a stopped run's branch as it is, and opens or adopts its PR. Repeating it changes nothing. */
  async deliver(name: string, options: DeliverOptions = {}): Promise<StoryHandle> {
    const run = requireStory(await this.inspect(name), toPush);
    if (run.phase === "delivering") return this.sender.send(openTaskDir(run), run, {});
    const command = await buildDeliverCommand(run, options, this.env);
    return command ? this.sender.command(run, command) : this.sender.replay(run);
  }

  async previewDelivery(name: string, options: DeliverOptions = {}): Promise<DeliveryPreview> {
    const run = requireStory(await this.inspect(name), toPush);
    const command = run.phase === "delivering" ? undefined : await buildDeliverCommand(run, options, this.env);
    return previewDelivery(command ? simulateCommand(run, command) : run.record, this.env);
  }

  /** Reads the story and the settings again, and starts a new run on a new branch. */
  async redevelop(name: string, options: SettingsOptions = {}): Promise<StoryHandle> {
    const named = requireStory(await this.inspect(name), (kind) => `Run ${kind} again.`);
    const taskDir = openTaskDir(named);
    const isLatest = (await taskDir.currentRunId()) === named.record.plan.runId;
    if (!isLatest || named.phase !== "superseded") simulateCommand(named, buildCommand(named, "redevelop"));
    const stored = await taskDir.readRequest();
    const request = await renewRequest(stored, options, this.env);
    requireSameDependencies(stored, request);
    return this.sender.start(taskDir, named, request);
  }

  /** Gives a stopped run up. Its branch is kept. */
  async abandon(name: string): Promise<StoryHandle> {
    const run = await this.inspect(name);
    return run.phase === "abandoned" ? this.sender.replay(run) : this.sender.command(run, buildCommand(run, "abandon"));
  }

  /** Adds guidance to the next turn of the coder and of each reviewer. */
  async steer(name: string, text: string): Promise<RunSnapshot> {
    const run = await this.inspect(name);
    await this.sender.command(run, buildCommand(run, "steer", { text }), { attaching: true });
    return run;
  }

  /** Lets the turns and checks in progress finish, and stops the run there. */
  async pause(name: string): Promise<RunSnapshot> {
    const run = await this.inspect(name);
    await this.sender.command(run, buildCommand(run, "pause"), { attaching: true });
    return run;
  }

  /**
   * Ends a run's turns and checks now, and any re-dispatch. Its branch and rounds are kept, and it can be resumed.
   * Resolves when they have ended, with no run if the story was still being prepared.
   */
  async cancel(name: string): Promise<RunSnapshot | undefined> {
    const named = await this.inspect(name).catch((error: unknown) => {
      if (error instanceof NoRunYetError) return error.taskDir;
      throw error;
    });
    const [taskDir, run] = named instanceof TaskDir ? [named, undefined] : [openTaskDir(named), named];
    const redeveloping = run?.phase === "superseded" && (await taskDir.currentRunId()) === run.record.plan.runId;
    if (run?.result && !redeveloping && !findRedispatchTime(run.record)) return run;
    if ((!run || redeveloping) && (await this.isStartedLater(basename(taskDir.path))))
      await taskDir.blockStart(CANCELLED);
    const request =
      run && !redeveloping
        ? { cancel: "always" as const }
        : { cancel: "if open" as const, subject: NOT_STARTED, replacesRun: true };
    return (await this.sender.send(taskDir, run, { ...request, attaching: true })).closed();
  }

  /** Whether a tracker or an epic starts the story. Until it has, there is no workflow to cancel. */
  private async isStartedLater(taskId: string): Promise<boolean> {
    return Boolean(await readSyncState(this.home, taskId)) || (await this.epics.listMembers()).has(taskId);
  }

  /** Follows a run. A service that has crashed is restarted; one that was stopped is not. */
  async attach(name: string): Promise<StoryHandle> {
    const run = await this.inspect(name);
    if (run.result) return this.sender.replay(run);
    if ((await this.sender.backend.health()) === "stopped") {
      const { runId } = run.record.plan;
      throw new ServiceStoppedError(`The service is stopped. To continue the run: story-develop resume ${runId}`);
    }
    return this.sender.send(openTaskDir(run), run, { attaching: true });
  }

  /** A run as it stands. This and the methods below need no server and no worker. */
  async inspect(name: string): Promise<RunSnapshot> {
    return readSnapshot((await findRun(this.home, name)).dir);
  }

  /** The gates that a run's story has on its tracker, under the names of `deliver --json`. */
  async gates({ record }: RunSnapshot): Promise<GateReport> {
    const syncState = await readSyncState(this.home, record.plan.taskId);
    return {
      pr_gate_id: syncState?.gates.pr ?? null,
      human_gates_completed: syncState?.gates.retired ?? [],
      human_gates_retained: [syncState?.gates.human ?? []].flat(),
      gate_complete: !syncState || syncState.shownAt === describePosition(record),
    };
  }

  /** What the agents have said and done in the turns that are in progress. */
  async activity(run: RunSnapshot): Promise<AgentActivity[]> {
    return (await this.sender.openFeed(run.record.plan.taskId)).read(new RunDir(run.dir), run.record);
  }

  /** The story, each round's handoffs and checks, and the outcome so far, as Markdown. */
  conversation(run: RunSnapshot): Promise<string> {
    return readConversation(new RunDir(run.dir), run.record);
  }

  /** What a run has changed so far, a file at a time. A pruned run has nothing to show. */
  diff(run: RunSnapshot): Promise<ChangedPatch[]> {
    return readChange(run, this.env);
  }

  handoff(run: RunSnapshot, round: number, role: string): Promise<string | undefined> {
    return new RunDir(run.dir).readHandoff(round, role);
  }

  /** Every run, newest first. On an external server, the other hosts' too. */
  async list(): Promise<(ListedRun & { watch: WatchReport | null; epic_id: string | null })[]> {
    const epics = await this.epics.listMembers();
    const runs = await listRuns(this.home, this.sender.notify);
    const watches = new Map((await this.pr.watches()).map((watch) => [watch.pr_url, watch]));
    for (const { taskId, runId, question, trouble } of await listSyncStates(this.home))
      if (!runId)
        this.sender.notify(`${taskId} has no run yet. ${trouble ?? question?.summary ?? "It is being prepared."}`);
    const open = runs.find(({ stage, resume_after }) => stage ?? resume_after);
    if (open && !(await this.isServiceRunning()))
      this.sender.notify(`The service is down, so no run is moving. To start it: story-develop resume ${open.run_id}`);
    const others = await this.fleet.list().catch((error: unknown) => {
      this.sender.notify(`Other hosts' runs are left out. ${getErrorMessage(error)}`);
      return [];
    });
    const moved = new Set(others.map(({ workflow_id, run_id }) => `${workflow_id} ${run_id}`));
    return [...runs.filter(({ workflow_id, run_id }) => !moved.has(`${workflow_id} ${run_id}`)), ...others]
      .sort((a, b) => b.updated_at.localeCompare(a.updated_at))
      .map((run) => ({
        ...run,
        epic_id: epics.get(run.task_id) ?? null,
        watch: (run.kind === "story" && watches.get(run.pr_url ?? "")) || null,
      }));
  }

  /** What this host has spent, by day, repository, story, role and model. */
  async spend(options: SpendOptions = {}): Promise<SpendReport> {
    return (await import("../maintenance/spend-report.js")).readSpendReport(this.home, this.env, options);
  }

  /** How this host's PRs have ended, by repository, week and reviewer. */
  async stats(options: StatsOptions = {}): Promise<StatsReport> {
    return (await import("../memory/outcomes.js")).readStats(this.home, this.env, options);
  }

  prune(options: PruneOptions = {}): Promise<PrunedRun[]> {
    return pruneRuns(this.home, this.env, options);
  }

  /** The settings that a run would have, each with the layer it comes from. */
  async explain(options: ExplainOptions): Promise<Explanation> {
    const { survey } = await import("./explain.js");
    return (await survey(options, this.env)).explanation;
  }

  async previewRun(options: PreviewOptions): Promise<RunPreview> {
    return (await import("./dry-run.js")).previewRun(options, this.env);
  }

  async init(options: InitOptions = {}): Promise<InitReport> {
    return (await import("./init.js")).init(options, this.env);
  }

  async doctor(options: DoctorOptions = {}): Promise<Diagnosis[]> {
    return (await import("./doctor/index.js")).doctor(this.sender, options);
  }

  /** Ends the embedded Temporal server and its worker. False if they were not running. */
  stopService(): Promise<boolean> {
    return stopService(this.home);
  }

  /** Where Temporal serves a workflow: its address, and its page in the Web UI. Undefined while it is not running. */
  whereIs(workflowId: string): ReturnType<Backend["whereIs"]> {
    return this.sender.backend.whereIs(workflowId);
  }

  close(): Promise<void> {
    return this.sender.backend.close();
  }
}

/** For a request that starts no workflow. */
const NOT_STARTED: WorkflowSubject = { workflow: "story", title: "", repo: "", passEnv: [] };

/** A PR's run has commands of its own for pushing and for starting again. */
function requireStory(run: RunSnapshot, instead: (kind: string) => string): RunSnapshot {
  const { runId } = run.record.plan;
  const job = findPrJob(run.record.plan);
  if (job)
    throw new NotAStoryError(
      `Run ${runId} is a ${job.kind} of ${job.headRef}, and not a story's. ${instead(job.kind)}`,
      run,
    );
  return run;
}

const toPush = (kind: string) =>
  kind === "converge" ? "To push its commits: story-develop converge-push" : "It has nothing to deliver.";
