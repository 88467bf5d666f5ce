import { reachForge } from "../../forges/remote.js";
import { Checkout } from "../../git/checkout.js";
import { digest } from "../../lib/digest.js";
import type { Environment } from "../../lib/environment.js";
import { messageOf } from "../../lib/errors.js";
import { isOver } from "../../pull-requests/rules/watch.js";
import { readWatch } from "../../pull-requests/watch-file.js";
import type { Host } from "../../run/context.js";
import { watchIdOf } from "../../run/rules/identity.js";
import { deliveryOf, lastRound, phaseOf } from "../../run/rules/record.js";
import { TaskDir } from "../../run/store/task-dir.js";
import { type Answer, abandonOrder, consequenceOf, impliedAnswer, spends, stillPending } from "../rules/answers.js";
import { type Facts, pointOf, type Situation, situationOf } from "../rules/story-status.js";
import type { Mirror, PendingOrder } from "../rules/sync-state.js";
import type { Tracker } from "../tracker.js";
import { takePlace } from "./take-slot.js";

/** What a story's mirror has to do next. `story` and `watch` make sure that those workflows are open. */
export type Next =
  | { do: "end" | "wait" | "look again" }
  | { do: "story"; order?: PendingOrder | "cancel" }
  | { do: "watch"; id: string; answers?: string | undefined };

export interface SyncContext {
  host: Host;
  env: Environment;
  /** The workflow has just begun, perhaps because Temporal has lost it and the story's others. */
  first: boolean;
  pollMs: number;
}

/** One look at a story and its tracker, which brings each in line with the other. It changes `mirror` as it goes. */
export class Sync {
  private readonly taskDir: TaskDir;
  private facts: Facts = { run: undefined, refusal: undefined, watch: undefined };

  constructor(
    readonly mirror: Mirror,
    private readonly tracker: Tracker,
    private readonly context: SyncContext,
  ) {
    this.taskDir = new TaskDir(mirror.taskDir);
  }

  async step(): Promise<Next> {
    const { mirror, tracker } = this;
    let situation = await this.look();
    mirror.pending = stillPending(mirror, situation);
    if (mirror.pending) return { do: "story", order: mirror.pending };
    // The caps count on this, whether or not the tracker answers.
    if (!mirror.fresh && !(mirror.state === "queued" && situation.question)) mirror.state = situation.state;
    const runId = situation.run?.plan.runId ?? null;
    if (mirror.runId && mirror.runId !== runId) mirror.superseded.push(mirror.runId);
    mirror.runId = runId;

    const heard = await tracker.hear(situation, mirror);
    if (heard && "closed" in heard) {
      // A merge closes an issue, and may have come since the look at the PR.
      if (situation.pr) situation = await this.look();
      return this.giveUp(situation, heard.closed);
    }
    // What it was found ready for depends on what became of its PR.
    if (mirror.fresh && situation.pr && !mirror.pr) return { do: "wait" };
    const implied = mirror.fresh && impliedAnswer(mirror, situation);
    if (implied) return this.obey(situation, implied);
    mirror.fresh = false;
    const isActive = situation.state === "preparing" || situation.state === "working";
    if (mirror.halt || (isActive && !(await tracker.hold()))) return this.giveWay(situation);
    // The command that was refused has said why.
    if (!mirror.route && !this.facts.run && this.facts.refusal) return this.withdraw(null);

    // Its answer has been taken back, so it gives up its claim.
    if (mirror.state === "queued" && !heard) mirror.shown = "";
    await this.show(situation);
    if (heard && "declined" in heard) return this.decline(situation, heard.declined, heard.why);
    if (heard) return this.obey(situation, heard.answer);
    mirror.state = situation.state;
    return this.keepGoing(situation);
  }

  private async look(): Promise<Situation> {
    const { mirror, taskDir } = this;
    const { host, env } = this.context;
    const run = await (await taskDir.currentRun())?.read();
    const pr = run && phaseOf(run) === "delivered" && deliveryOf(run)?.pr;
    if (pr && !(mirror.pr?.url === pr.url && mirror.pr.state === "merged")) {
      try {
        const { forge } = await reachForge(new Checkout(mirror.repo, env), env, {
          http: host.forgeHttp,
          known: run.plan.forge,
        });
        mirror.pr = { url: pr.url, state: (await forge.pullRequest(pr.number))?.state ?? "gone" };
      } catch (error) {
        mirror.trouble = `${pr.url} cannot be read: ${messageOf(error)}`;
      }
    }
    const watch = pr ? await readWatch(host.home, watchIdOf(this.mirror.repo, pr.number)) : undefined;
    this.facts = { run, watch, refusal: await taskDir.readRefusal() };
    return situationOf(mirror, this.facts);
  }

  private async show(situation: Situation): Promise<void> {
    const { mirror } = this;
    const { state, run, question, watch } = situation;
    for (const runId of mirror.superseded) {
      const earlier = await this.taskDir
        .run(runId)
        .read()
        .catch(() => undefined);
      if (earlier) await this.tracker.recap(earlier);
    }
    mirror.superseded = [];
    if (question?.key !== mirror.question?.key) mirror.notice = null;
    const shown = digest([
      ...[state, pointOf(run), run && lastRound(run), run?.plan.addendum, question?.key],
      ...[watch?.state, mirror.notice],
    ]);
    if (shown === mirror.shown) return;
    Object.assign(mirror, await this.tracker.show(situation, mirror), { shown, shownAt: pointOf(run), question });
  }

  private keepGoing(situation: Situation): Next {
    const { state, pr, watch } = situation;
    const { first } = this.context;
    // Closing a PR ended its watcher.
    const unwatched = state === "delivered" && watch?.state === "closed" && this.mirror.pr?.state === "open";
    if (pr && watch && (unwatched || (first && !isOver(watch.state))))
      return { do: "watch", id: watchIdOf(this.mirror.repo, pr.number) };
    if (state === "done" || state === "abandoned") return { do: "end" };
    return keepOpen(this.mirror, situation, this.facts, this.context);
  }

  private async obey(situation: Situation, answer: Answer): Promise<Next> {
    const { mirror } = this;
    const consequence = consequenceOf(situation, answer);
    if ("ignored" in consequence) return this.decline(situation, answer, consequence.ignored);
    // With its gate completed the story is ready, and another host would develop it from the start.
    const goesOn = spends(consequence) || answer.verb === "deliver";
    if (goesOn && !(await this.tracker.hold())) return this.withdraw(null);
    if (spends(consequence) && !(await takePlace(this.context.host.home, mirror))) return { do: "wait" };
    Object.assign(mirror, { fresh: false, notice: null, heard: answer.comment ?? mirror.heard });
    if ("order" in consequence) {
      if (consequence.order.name === "redevelop") await this.taskDir.allowStart();
      mirror.pending = consequence.order;
      return { do: "story", order: consequence.order };
    }
    if (consequence.own === "watch")
      return {
        do: "watch",
        id: watchIdOf(this.mirror.repo, situation.pr?.number ?? 0),
        answers: situation.watch?.needsHuman?.id,
      };
    if (consequence.own === "start") await this.taskDir.allowStart();
    else mirror.ended = consequence.own;
    return { do: "look again" };
  }

  private async decline(situation: Situation, answer: Answer, why: string): Promise<Next> {
    const { mirror } = this;
    await this.tracker.decline(situation, answer, why);
    Object.assign(mirror, { fresh: false, notice: why, heard: answer.comment ?? mirror.heard, state: situation.state });
    await this.show(situation);
    return { do: "wait" };
  }

  /** The story is over on its tracker: its run is ended and abandoned, and its gates are retired. */
  private async giveUp(situation: Situation, why: string): Promise<Next> {
    const { state } = situation;
    if (this.isAtWork(situation) || state === "delivering") return this.halt(why);
    const order = abandonOrder(situation);
    if (order) return { do: "story", order };
    await this.show({ ...situation, state: state === "done" ? state : "abandoned", question: null });
    return { do: "end" };
  }

  /** The claim is somebody else's: the run is ended, and kept. */
  private async giveWay(situation: Situation): Promise<Next> {
    const why = this.mirror.halt ?? "The task's claim was lost to another agent.";
    if (this.isAtWork(situation)) return this.halt(why);
    return this.withdraw(situation.run ? `Run ${situation.run.plan.runId} was stopped, and is kept. ${why}` : null);
  }

  private isAtWork({ state }: Situation): boolean {
    const { route, shown } = this.mirror;
    // The daemon's story is not started before its tracker has been told, and one that was refused has ended.
    return (
      state === "working" ||
      (state === "preparing" && (shown !== null || !route || !!this.facts.run) && !this.facts.refusal)
    );
  }

  private halt(why: string): Next {
    this.mirror.halt = why;
    return { do: "story", order: "cancel" };
  }

  private async withdraw(why: string | null): Promise<Next> {
    await this.tracker.withdraw(why);
    return { do: "end" };
  }
}

/** Starts a story's workflow when it has a run to prepare, or may have been lost. */
export function keepOpen(
  mirror: Mirror,
  { state, run }: Situation,
  { refusal }: Facts,
  { first, pollMs }: SyncContext,
): Next {
  if (state === "preparing") {
    mirror.trouble = refusal?.message ?? null;
    return { do: refusal && !first && Date.now() - Date.parse(refusal.at) < pollMs ? "wait" : "story" };
  }
  return { do: first && run && phaseOf(run) !== "delivered" ? "story" : "wait" };
}
