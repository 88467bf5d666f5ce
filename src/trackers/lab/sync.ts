import { currentStop, phaseOf } from "../../run/rules/record.js";
import { TaskDir } from "../../run/store/task-dir.js";
import { writeMirror } from "../../run/store/tracker-sync-file.js";
import { type Answer, abandonOrder, consequenceOf, stillPending } from "../rules/answers.js";
import type { LabRef } from "../rules/ref.js";
import { type Facts, pointOf, type Situation, situationOf } from "../rules/story-status.js";
import type { Mirror } from "../rules/sync-state.js";
import { takePlace } from "../sync/take-slot.js";
import { keepOpen, type Next, type SyncContext } from "../sync/tracker-sync.js";
import { claim } from "./claim.js";
import type { LabBoard } from "./labeled-repo.js";
import { tell } from "./report-run.js";
import { answerIn, questionOf } from "./rules/requeued.js";
import { isReadyFor, muddleOf, NotYoursError, refusalOf, type Thread } from "./rules/thread.js";
import { refusalWithoutClaim, say } from "./say.js";
import { boardOfCheckout } from "./source.js";

/** One look at a lab issue and its run. Each claim is for one stretch of work, and ends with the report of its stop. */
export async function syncLab(mirror: Mirror, ref: LabRef, context: SyncContext): Promise<Next> {
  const taskDir = new TaskDir(mirror.taskDir);
  const facts = {
    run: await (await taskDir.currentRun())?.read(),
    refusal: await taskDir.readRefusal(),
    watch: undefined,
  };
  const board = await boardOfCheckout(mirror.repo, context.env, { http: context.host.forgeHttp });
  return board.repo.explaining(() => new LabSync(mirror, ref, board, facts, context).step());
}

class LabSync {
  private readonly situation: Situation;
  /** Names the stop, or the refusal, that the story is at. */
  private readonly point: string;
  private readonly isAtWork: boolean;

  constructor(
    private readonly mirror: Mirror,
    private readonly ref: LabRef,
    private readonly board: LabBoard,
    private readonly facts: Facts,
    private readonly context: SyncContext,
  ) {
    this.situation = situationOf(mirror, facts);
    const { run, state } = this.situation;
    this.point = run ? pointOf(run) : `refused ${facts.refusal?.at}`;
    this.isAtWork = state === "preparing" || state === "working" || state === "delivering";
  }

  async step(): Promise<Next> {
    const { mirror, board, situation } = this;
    mirror.pending = stillPending(mirror, situation);
    mirror.runId = situation.run?.plan.runId ?? null;
    const found = await board.repo.thread(this.ref.number);
    const thread = found && (await board.settle(found));
    // A human is halfway through changing its labels, or has made a slip. Neither is worth ending a run for.
    const muddle = thread?.open && muddleOf(thread);
    if (muddle) {
      mirror.trouble = muddle;
      return { do: "wait" };
    }
    const holds = thread && mirror.claim && !refusalWithoutClaim(thread, this.ref.agent, mirror.claim.receipt);
    if (holds) return mirror.claim?.begun ? this.work(thread) : this.begin(thread);
    if (mirror.claim?.begun) return this.lose();
    mirror.claim = null;
    return thread?.open ? this.idle(thread) : this.leave();
  }

  private async work(thread: Thread): Promise<Next> {
    const { mirror, situation, facts, context, board } = this;
    const { run, state } = situation;
    if (mirror.pending) return { do: "story", order: mirror.pending };
    const isPaused = run && phaseOf(run) === "waiting" && currentStop(run)?.pausedAt !== undefined;
    if (this.isAtWork || isPaused) {
      Object.assign(mirror, { state, question: null, shownAt: pointOf(run) });
      return keepOpen(mirror, situation, facts, context);
    }
    await tell(
      { board, thread, mirror, ...context },
      { agent: this.ref.agent, receipt: mirror.claim?.receipt },
      run ?? facts.refusal?.message ?? "",
    );
    return this.release();
  }

  /** The claim has gone: with our own report, to a recovery, or at a human's hand. */
  private lose(): Next {
    this.mirror.pending = null;
    return this.isAtWork ? this.halt() : this.release();
  }

  private release(): Next {
    const { mirror, point } = this;
    mirror.told = { point, at: Date.now(), receipt: mirror.claim?.receipt ?? 0 };
    Object.assign(mirror, { claim: null, halt: null });
    return { do: "look again" };
  }

  private halt(): Next {
    this.mirror.halt = `The claim on #${this.ref.number} is no longer this host's.`;
    return { do: "story", order: "cancel" };
  }

  /** Without a claim: it is taken, waited for, or left to others. */
  private async idle(thread: Thread): Promise<Next> {
    const { mirror, situation, context, ref } = this;
    if (this.isOperatorsDoing) return this.followOperator(thread);
    mirror.shownAt = pointOf(situation.run);
    if (mirror.route && isReadyFor(thread, ref.agent)) {
      Object.assign(mirror, { question: null, state: mirror.fresh ? "preparing" : "queued" });
      if (!mirror.fresh && !situation.run) mirror.trouble = situation.question?.summary ?? null;
      // After a failure it rests for a poll, which leaves the issue to another host of this name.
      if (Date.now() - (mirror.told?.at ?? 0) < context.pollMs) return { do: "wait" };
      if (!(await takePlace(context.host.home, mirror))) return { do: "wait" };
      const claimed = await this.take();
      return claimed ? this.begin(claimed) : { do: "look again" };
    }
    const question =
      !mirror.fresh &&
      situation.state !== "abandoned" &&
      questionOf(thread, ref.agent, situation, this.board.repo.name);
    if (!question) return this.leave();
    Object.assign(mirror, { state: "stopped", question });
    return keepOpen(mirror, situation, this.facts, context);
  }

  /** A command or a signal has set the run going, or taken it further than the thread knows. */
  private get isOperatorsDoing(): boolean {
    const { mirror, situation, point } = this;
    if (mirror.fresh) return situation.state === "working" || situation.state === "delivering";
    return (
      !!mirror.pending ||
      this.isAtWork ||
      (!mirror.halt && situation.state !== "abandoned" && point !== mirror.told?.point)
    );
  }

  /** The operator is the human that a blocked issue waits for, so their command requeues it. */
  private async followOperator(thread: Thread): Promise<Next> {
    const { mirror, board, ref } = this;
    if (mirror.halt) return this.leave();
    if (!refusalOf(thread, ref.agent, ["review", "blocked"])) {
      const text = `The operator has told ${ref.agent} to go on, from its host.`;
      await say(board, ref.number, { verb: "requeue", to: ref.agent, text }, { agent: null, secrets: [] });
    }
    if (await this.take()) return this.begin(thread);
    mirror.pending = null;
    return this.leave();
  }

  private async take(): Promise<Thread | undefined> {
    const { mirror, board, ref, context } = this;
    async function remember(receipt: number): Promise<void> {
      mirror.claim = { receipt, begun: false };
      await writeMirror(context.host.home, mirror);
    }
    try {
      return (await claim(board, ref.number, ref.agent, { remember })).thread;
    } catch (error) {
      if (!(error instanceof NotYoursError)) throw error;
      mirror.claim = null;
      return undefined;
    }
  }

  /** Sets the run going for a new claim: where it stopped if nobody has worked on the issue since, and otherwise afresh. */
  private async begin(thread: Thread): Promise<Next> {
    const { mirror, situation, board, ref } = this;
    const { run } = situation;
    if (!this.isOperatorsDoing) {
      const branches = run ? await board.repo.branchesOf(ref.agent, ref.number) : [];
      const receipts = { earlier: mirror.told?.receipt ?? 0, now: mirror.claim?.receipt ?? 0 };
      const answers: Answer[] = run ? [...answerIn(thread, run, { ...receipts, branches }), { verb: "redevelop" }] : [];
      const [order] = answers
        .map((answer) => consequenceOf(situation, answer))
        .flatMap((each) => ("order" in each ? each.order : []));
      mirror.pending = order ?? null;
      await new TaskDir(mirror.taskDir).allowStart();
    }
    Object.assign(mirror, {
      fresh: false,
      halt: null,
      question: null,
      state: "working",
      claim: { ...mirror.claim, begun: true },
    });
    return { do: "story", order: mirror.pending ?? undefined };
  }

  /** The issue is over, or somebody else's. A run that waits here would never be answered. */
  private leave(): Next {
    const { mirror, situation, facts } = this;
    if (this.isAtWork && (situation.run || (!mirror.fresh && !facts.refusal))) return this.halt();
    const order = abandonOrder(situation);
    return order ? { do: "story", order } : { do: "end" };
  }
}
