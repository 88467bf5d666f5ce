import { findCurrentStop, getPhase } from "../../run/rules/record.js";
import { TaskDir } from "../../run/store/task-dir.js";
import { writeSyncState } from "../../run/store/tracker-sync-file.js";
import { type Answer, buildAbandonCommand, decideConsequence, findPendingCommand } from "../rules/answers.js";
import { computeStoryStatus, describePosition, type Facts, type StoryStatus } from "../rules/story-status.js";
import type { SyncState } from "../rules/sync-state.js";
import { keepOpen } from "../sync/keep-open.js";
import { takeSlot } from "../sync/take-slot.js";
import type { Next, SyncContext } from "../tracker.js";
import { claim } from "./claim.js";
import type { LabQueue } from "./labeled-repo.js";
import { reportRunOnIssue } from "./report-run.js";
import { findClaimRefusal } from "./rules/receipts.js";
import type { LabRef } from "./rules/ref.js";
import { findAnswers, findQuestion } from "./rules/requeued.js";
import { findLabelConflict, findRefusal, isReadyFor, NotYoursError, type Thread } from "./rules/thread.js";
import { postComment } from "./say.js";

/** Syncs a lab issue with its run once. A claim lasts until the run stops and that stop has been reported. */
export async function syncLab(syncState: SyncState, ref: LabRef, queue: LabQueue, context: SyncContext): Promise<Next> {
  const taskDir = new TaskDir(syncState.taskDir);
  const facts = {
    run: await (await taskDir.currentRun())?.read(),
    refusal: await taskDir.readRefusal(),
    watch: undefined,
  };
  return queue.repo.explaining(() => new LabSync(syncState, ref, queue, facts, context).step());
}

class LabSync {
  private readonly storyStatus: StoryStatus;
  /** Identifies the stop, or the refusal, that the story is at. */
  private readonly point: string;
  private readonly isRunning: boolean;

  constructor(
    private readonly syncState: SyncState,
    private readonly ref: LabRef,
    private readonly queue: LabQueue,
    private readonly facts: Facts,
    private readonly context: SyncContext,
  ) {
    this.storyStatus = computeStoryStatus(syncState, facts);
    const { run, state } = this.storyStatus;
    this.point = run ? describePosition(run) : `refused ${facts.refusal?.at}`;
    this.isRunning = state === "preparing" || state === "working" || state === "delivering";
  }

  async step(): Promise<Next> {
    const { syncState, queue, storyStatus } = this;
    syncState.pending = findPendingCommand(syncState, storyStatus);
    syncState.runId = storyStatus.run?.plan.runId ?? null;
    const found = await queue.repo.readThread(this.ref.number);
    const thread = found && (await queue.repair(found));
    // A human is in the middle of changing the labels, or has made a mistake. Neither is a reason to cancel a run.
    const conflict = thread?.open && findLabelConflict(thread);
    if (conflict) {
      syncState.trouble = conflict;
      return { do: "wait" };
    }
    const holds = thread && syncState.claim && !findClaimRefusal(thread, this.ref.agent, syncState.claim.receipt);
    if (holds) return syncState.claim?.begun ? this.followRun(thread) : this.begin(thread);
    if (syncState.claim?.begun) return this.handleLostClaim();
    syncState.claim = null;
    return thread?.open ? this.handleUnclaimed(thread) : this.leave();
  }

  private async followRun(thread: Thread): Promise<Next> {
    const { syncState, storyStatus, facts, context, queue } = this;
    const { run, state } = storyStatus;
    if (syncState.pending) return { do: "story", command: syncState.pending };
    const isPaused = run && getPhase(run) === "waiting" && findCurrentStop(run)?.pausedAt !== undefined;
    if (this.isRunning || isPaused) {
      Object.assign(syncState, { state, question: null, shownAt: describePosition(run) });
      return keepOpen(syncState, storyStatus, facts, context);
    }
    await reportRunOnIssue(
      { queue, thread, syncState, ...context },
      { agent: this.ref.agent, receipt: syncState.claim?.receipt },
      run ?? facts.refusal?.message ?? "",
    );
    return this.release();
  }

  /** The claim is gone, because our report released it, another host recovered it, or a human changed the labels. */
  private handleLostClaim(): Next {
    this.syncState.pending = null;
    return this.isRunning ? this.cancelRun() : this.release();
  }

  private release(): Next {
    const { syncState, point } = this;
    syncState.told = { point, at: Date.now(), receipt: syncState.claim?.receipt ?? 0 };
    Object.assign(syncState, { claim: null, halt: null });
    return { do: "look again" };
  }

  private cancelRun(): Next {
    this.syncState.halt = `The claim on #${this.ref.number} is no longer this host's.`;
    return { do: "story", command: "cancel" };
  }

  /** This host has no claim. Depending on the issue, it claims it, waits for it, or leaves it to others. */
  private async handleUnclaimed(thread: Thread): Promise<Next> {
    const { syncState, storyStatus, context, ref } = this;
    if (this.isDrivenByOperator) return this.followOperator(thread);
    syncState.shownAt = describePosition(storyStatus.run);
    if (syncState.route && isReadyFor(thread, ref.agent)) {
      Object.assign(syncState, { question: null, state: syncState.fresh ? "preparing" : "queued" });
      if (!syncState.fresh && !storyStatus.run) syncState.trouble = storyStatus.question?.summary ?? null;
      // After a failure it waits for one poll, so that another host with the same agent name can take the issue.
      if (Date.now() - (syncState.told?.at ?? 0) < context.pollMs) return { do: "wait" };
      if (!(await takeSlot(syncState, context))) return { do: "wait" };
      const claimed = await this.claimIssue();
      return claimed ? this.begin(claimed) : { do: "look again" };
    }
    if (syncState.fresh || storyStatus.state === "abandoned") return this.leave();
    const question = findQuestion(thread, ref.agent, storyStatus, this.queue.repo.name);
    if (!question) return this.leave();
    Object.assign(syncState, { state: "stopped", question });
    return keepOpen(syncState, storyStatus, this.facts, context);
  }

  /** Whether a command or a signal has restarted the run, or moved it past what was last reported on the issue. */
  private get isDrivenByOperator(): boolean {
    const { syncState, storyStatus, point } = this;
    if (syncState.fresh) return storyStatus.state === "working" || storyStatus.state === "delivering";
    return (
      !!syncState.pending ||
      this.isRunning ||
      (!syncState.halt && storyStatus.state !== "abandoned" && point !== syncState.told?.point)
    );
  }

  /**
   * Claims the issue for a run that the operator has restarted. A blocked issue is requeued first, since a human acted.
   */
  private async followOperator(thread: Thread): Promise<Next> {
    const { syncState, queue, ref } = this;
    if (syncState.halt) return this.leave();
    if (!findRefusal(thread, ref.agent, ["review", "blocked"])) {
      const text = `The operator has told ${ref.agent} to go on, from its host.`;
      await postComment(queue, ref.number, { verb: "requeue", to: ref.agent, text }, { agent: null, secrets: [] });
    }
    if (await this.claimIssue()) return this.begin(thread);
    syncState.pending = null;
    return this.leave();
  }

  private async claimIssue(): Promise<Thread | undefined> {
    const { syncState, queue, ref, context } = this;
    async function remember(receipt: number): Promise<void> {
      syncState.claim = { receipt, begun: false };
      await writeSyncState(context.host.home, syncState);
    }
    try {
      return (await claim(queue, ref.number, ref.agent, { remember })).thread;
    } catch (error) {
      if (!(error instanceof NotYoursError)) throw error;
      syncState.claim = null;
      return undefined;
    }
  }

  /**
   * Starts work under a new claim. The run resumes if nobody has worked on the issue since, and otherwise starts again.
   */
  private async begin(thread: Thread): Promise<Next> {
    const { syncState, storyStatus, queue, ref } = this;
    const { run } = storyStatus;
    if (!this.isDrivenByOperator) {
      const branches = run ? await queue.repo.listBranches(ref.agent, ref.number) : [];
      const receipts = { earlier: syncState.told?.receipt ?? 0, now: syncState.claim?.receipt ?? 0 };
      const answers: Answer[] = run
        ? [...findAnswers(thread, run, { ...receipts, branches }), { verb: "redevelop" }]
        : [];
      const [command] = answers
        .map((answer) => decideConsequence(storyStatus, answer))
        .flatMap((each) => ("command" in each ? each.command : []));
      syncState.pending = command ?? null;
      await new TaskDir(syncState.taskDir).allowStart();
    }
    Object.assign(syncState, {
      fresh: false,
      halt: null,
      question: null,
      state: "working",
      claim: { ...syncState.claim, begun: true },
    });
    return { do: "story", command: syncState.pending ?? undefined };
  }

  /** The issue is closed or belongs to somebody else. Its run is cancelled or abandoned, since no answer will come. */
  private leave(): Next {
    const { syncState, storyStatus, facts } = this;
    if (this.isRunning && (storyStatus.run || (!syncState.fresh && !facts.refusal))) return this.cancelRun();
    const command = buildAbandonCommand(storyStatus);
    return command ? { do: "story", command } : { do: "end" };
  }
}
