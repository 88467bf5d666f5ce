import { reachForge } from "../../forges/remote.js";
import { Checkout } from "../../git/checkout.js";
import { digest } from "../../lib/digest.js";
import { getErrorMessage } from "../../lib/errors.js";
import { isOver } from "../../pull-requests/rules/watch.js";
import { readWatch } from "../../pull-requests/watch-file.js";
import { makeWatchId } from "../../run/rules/identity.js";
import { findDelivery, getPhase, lastRound, type RunRecord } from "../../run/rules/record.js";
import { TaskDir } from "../../run/store/task-dir.js";
import {
  type Answer,
  buildAbandonCommand,
  decideConsequence,
  impliedAnswer,
  spends,
  stillPending,
} from "../rules/answers.js";
import { computeStoryStatus, describePosition, type Facts, type StoryStatus } from "../rules/story-status.js";
import type { SyncState } from "../rules/sync-state.js";
import type { Next, SyncContext, TrackedStory } from "../tracker.js";
import { keepOpen } from "./keep-open.js";
import { takeSlot } from "./take-slot.js";

/** What people have done to a story on its tracker. */
export type TrackerInput = { closed: string } | { answer: Answer } | { declined: Answer; why: string } | undefined;

/** A story on a tracker that shows its status and takes people's answers. Every write is safe to repeat. */
export interface StatusTracker extends Pick<TrackedStory, "claim"> {
  /** Whether a finished story that is found ready again has been reopened, and is to be developed anew. */
  redevelopsWhenReopened: boolean;
  readInput(storyStatus: StoryStatus, syncState: SyncState): Promise<TrackerInput>;
  /** Brings the tracker in line with the story's status, and gives what is to be remembered of that. */
  writeStatus(storyStatus: StoryStatus, syncState: SyncState): Promise<Partial<SyncState>>;
  /** Leaves the story open, for somebody else. */
  withdraw(why: string | null): Promise<void>;
  /** Makes ready for another answer, after one was not followed. The reason is also in `syncState.notice`. */
  decline?(storyStatus: StoryStatus, answer: Answer, why: string): Promise<void>;
  /** Reports what came of a run that has given way to another. */
  reportEarlierRun?(run: RunRecord): Promise<void>;
}

/** The usual way to sync a story: one poll that shows its status on the tracker and follows the answers given there. */
export class StatusSync {
  private readonly taskDir: TaskDir;
  private facts: Facts = { run: undefined, refusal: undefined, watch: undefined };

  constructor(
    readonly syncState: SyncState,
    private readonly tracker: StatusTracker,
    private readonly context: SyncContext,
  ) {
    this.taskDir = new TaskDir(syncState.taskDir);
  }

  async step(): Promise<Next> {
    const { syncState, tracker } = this;
    let storyStatus = await this.readStatus();
    syncState.pending = stillPending(syncState, storyStatus);
    if (syncState.pending) return { do: "story", command: syncState.pending };
    // The caps count on this, whether or not the tracker answers.
    if (!syncState.fresh && !(syncState.state === "queued" && storyStatus.question))
      syncState.state = storyStatus.state;
    const runId = storyStatus.run?.plan.runId ?? null;
    if (syncState.runId && syncState.runId !== runId) syncState.superseded.push(syncState.runId);
    syncState.runId = runId;

    const input = await tracker.readInput(storyStatus, syncState);
    if (input && "closed" in input) {
      // A merge closes an issue, and may have come since the look at the PR.
      if (storyStatus.pr) storyStatus = await this.readStatus();
      return this.giveUp(storyStatus, input.closed);
    }
    // What it was found ready for depends on what became of its PR.
    if (syncState.fresh && storyStatus.pr && !syncState.pr) return { do: "wait" };
    const implied = syncState.fresh && impliedAnswer(storyStatus, tracker.redevelopsWhenReopened);
    if (implied) return this.followAnswer(storyStatus, implied);
    syncState.fresh = false;
    const isActive = storyStatus.state === "preparing" || storyStatus.state === "working";
    if (syncState.halt || (isActive && !(await tracker.claim()))) return this.giveWay(storyStatus);
    // The command that was refused has said why.
    if (!syncState.route && !this.facts.run && this.facts.refusal) return this.withdraw(null);

    // Its answer has been taken back, so it gives up its claim.
    if (syncState.state === "queued" && !input) syncState.shown = "";
    await this.show(storyStatus);
    if (input && "declined" in input) return this.decline(storyStatus, input.declined, input.why);
    if (input) return this.followAnswer(storyStatus, input.answer);
    syncState.state = storyStatus.state;
    return this.keepGoing(storyStatus);
  }

  private async readStatus(): Promise<StoryStatus> {
    const { syncState, taskDir } = this;
    const { host, env } = this.context;
    const run = await (await taskDir.currentRun())?.read();
    const pr = run && getPhase(run) === "delivered" && findDelivery(run)?.pr;
    if (pr && !(syncState.pr?.url === pr.url && syncState.pr.state === "merged")) {
      try {
        const { forge } = await reachForge(new Checkout(syncState.repo, env), env, {
          http: host.forgeHttp,
          known: run.plan.forge,
        });
        syncState.pr = { url: pr.url, state: (await forge.pullRequest(pr.number))?.state ?? "gone" };
      } catch (error) {
        syncState.trouble = `${pr.url} cannot be read: ${getErrorMessage(error)}`;
      }
    }
    const watch = pr ? await readWatch(host.home, makeWatchId(this.syncState.repo, pr.number)) : undefined;
    this.facts = { run, watch, refusal: await taskDir.readRefusal() };
    return computeStoryStatus(syncState, this.facts);
  }

  private async show(storyStatus: StoryStatus): Promise<void> {
    const { syncState } = this;
    const { state, run, question, watch } = storyStatus;
    for (const runId of syncState.superseded) {
      const earlier = await this.taskDir
        .run(runId)
        .read()
        .catch(() => undefined);
      if (earlier) await this.tracker.reportEarlierRun?.(earlier);
    }
    syncState.superseded = [];
    if (question?.key !== syncState.question?.key) syncState.notice = null;
    const shown = digest([
      ...[state, describePosition(run), run && lastRound(run), run?.plan.addendum, question?.key],
      ...[watch?.state, syncState.notice],
    ]);
    if (shown === syncState.shown) return;
    Object.assign(syncState, await this.tracker.writeStatus(storyStatus, syncState), {
      shown,
      shownAt: describePosition(run),
      question,
    });
  }

  private keepGoing(storyStatus: StoryStatus): Next {
    const { state, pr, watch } = storyStatus;
    const { first } = this.context;
    // Closing a PR ended its watcher.
    const unwatched = state === "delivered" && watch?.state === "closed" && this.syncState.pr?.state === "open";
    if (pr && watch && (unwatched || (first && !isOver(watch.state))))
      return { do: "watch", id: makeWatchId(this.syncState.repo, pr.number) };
    if (state === "done" || state === "abandoned") return { do: "end" };
    return keepOpen(this.syncState, storyStatus, this.facts, this.context);
  }

  private async followAnswer(storyStatus: StoryStatus, answer: Answer): Promise<Next> {
    const { syncState } = this;
    const consequence = decideConsequence(storyStatus, answer);
    if ("ignored" in consequence) return this.decline(storyStatus, answer, consequence.ignored);
    // With its gate completed the story is ready, and another host would develop it from the start.
    const goesOn = spends(consequence) || answer.verb === "deliver";
    if (goesOn && !(await this.tracker.claim())) return this.withdraw(null);
    if (spends(consequence) && !(await takeSlot(syncState, this.context))) return { do: "wait" };
    Object.assign(syncState, { fresh: false, notice: null, heard: answer.comment ?? syncState.heard });
    if ("command" in consequence) {
      if (consequence.command.name === "redevelop") await this.taskDir.allowStart();
      syncState.pending = consequence.command;
      return { do: "story", command: consequence.command };
    }
    if (consequence.own === "watch")
      return {
        do: "watch",
        id: makeWatchId(this.syncState.repo, storyStatus.pr?.number ?? 0),
        answers: storyStatus.watch?.needsHuman?.id,
      };
    if (consequence.own === "start") await this.taskDir.allowStart();
    else syncState.ended = consequence.own;
    return { do: "look again" };
  }

  private async decline(storyStatus: StoryStatus, answer: Answer, why: string): Promise<Next> {
    const { syncState } = this;
    await this.tracker.decline?.(storyStatus, answer, why);
    Object.assign(syncState, {
      fresh: false,
      notice: why,
      heard: answer.comment ?? syncState.heard,
      state: storyStatus.state,
    });
    await this.show(storyStatus);
    return { do: "wait" };
  }

  /** The story is over on its tracker: its run is ended and abandoned, and its gates are retired. */
  private async giveUp(storyStatus: StoryStatus, why: string): Promise<Next> {
    const { state } = storyStatus;
    if (this.isAtWork(storyStatus) || state === "delivering") return this.halt(why);
    const command = buildAbandonCommand(storyStatus);
    if (command) return { do: "story", command };
    await this.show({ ...storyStatus, state: state === "done" ? state : "abandoned", question: null });
    return { do: "end" };
  }

  /** The claim is somebody else's: the run is ended, and kept. */
  private async giveWay(storyStatus: StoryStatus): Promise<Next> {
    const why = this.syncState.halt ?? "The task's claim was lost to another agent.";
    if (this.isAtWork(storyStatus)) return this.halt(why);
    return this.withdraw(storyStatus.run ? `Run ${storyStatus.run.plan.runId} was stopped, and is kept. ${why}` : null);
  }

  private isAtWork({ state }: StoryStatus): boolean {
    const { route, shown } = this.syncState;
    // The daemon's story is not started before its tracker has been told, and one that was refused has ended.
    return (
      state === "working" ||
      (state === "preparing" && (shown !== null || !route || !!this.facts.run) && !this.facts.refusal)
    );
  }

  private halt(why: string): Next {
    this.syncState.halt = why;
    return { do: "story", command: "cancel" };
  }

  private async withdraw(why: string | null): Promise<Next> {
    await this.tracker.withdraw(why);
    return { do: "end" };
  }
}
