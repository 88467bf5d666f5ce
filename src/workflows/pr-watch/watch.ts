import { CancellationScope, continueAsNew, isCancellation, log, patched } from "@temporalio/workflow";
import type { Dispatch, WatchState } from "../../pull-requests/rules/watch.js";
import { afterGoAhead, afterHold, afterJob, afterPoll } from "../../pull-requests/rules/watch-decisions.js";
import { activitiesOn, getFailureCause } from "../activities.js";
import type { PrReading, TaskRef } from "../contract.js";
import { runErrand } from "../errand.js";
import { AFTER_ERROR_MS, Alarm, hasRoomInHistory } from "../polling.js";
import { runJob } from "../run-job.js";
import { StatusReporter } from "../status-reporter.js";
import { replayOldWatch } from "./before-patch.js";
import { GoAhead } from "./go-ahead.js";

/**
 * Watches a PR until it is merged or closed, and runs one job on it at a time. The workflow holds the watcher's state
 * and carries it into each new history. It saves a copy at each change, for commands to read and for a lost database.
 */
export async function watch(
  ref: TaskRef,
  carried?: WatchState,
  unapplied?: boolean | string,
): Promise<{ state: string }> {
  const reporter = new StatusReporter({ hasRounds: false });
  const goAhead = new GoAhead(unapplied);
  const watcher = new Watcher(ref, goAhead, reporter, carried);
  function end(): Promise<void> {
    goAhead.close();
    return CancellationScope.nonCancellable(() => activitiesOn(ref.host, "control", "stop watching").endWatch(ref));
  }

  try {
    const state = patched("watcher-holds-its-state")
      ? await watcher.run()
      : await replayOldWatch(ref, goAhead, reporter);
    if (state) {
      await end();
      return { state };
    }
  } catch (error) {
    if (isCancellation(error)) {
      await end();
      reporter.show({ status: "stopped", doing: "" });
    }
    throw error;
  }
  return continueAsNew<typeof watch>(ref, watcher.state, goAhead.unapplied);
}

class Watcher {
  private readonly alarm = new Alarm();

  constructor(
    private readonly ref: TaskRef,
    private readonly goAhead: GoAhead,
    private readonly reporter: StatusReporter,
    public state: WatchState | undefined,
  ) {}

  /** Gives the final state when watching ends, and undefined when it is time for a new history. */
  async run(): Promise<string | undefined> {
    while (this.goAhead.isPending || hasRoomInHistory()) {
      try {
        const state = await this.applyGoAhead();
        if (!state) return "stopped";
        const final = state.running ? await this.runJob(state, state.running) : await this.poll(state);
        if (final) return final;
      } catch (error) {
        this.reporter.showWatch({ state: "needs_human", detail: getFailureCause(error) });
        // The saved copy is never behind, and loading it shows whether the watcher's files are still there.
        this.state = undefined;
        await this.goAhead.sleep(AFTER_ERROR_MS);
      }
    }
    return undefined;
  }

  /** Gives the state to work from, or undefined if the watcher's files have been deleted. */
  private async applyGoAhead(): Promise<WatchState | undefined> {
    const goAhead = this.goAhead.takeUntilApplied();
    // A command that gives a go-ahead may have asked for another remote's PR of the same number.
    if (!this.state || goAhead === true)
      this.state = (await this.on("control", "load the state").loadWatch(this.ref)) ?? undefined;
    const { state } = this;
    if (state && (goAhead === true || goAhead === state.needsHuman?.id)) await this.change(afterGoAhead(state));
    this.goAhead.markApplied();
    return this.state;
  }

  private async poll(before: WatchState): Promise<string | undefined> {
    this.alarm.reset();
    const reading = await this.on("remote", "look at the PR").readWatchedPr(this.ref);
    // A command may have changed the settings during the look, so it is taken again.
    if (this.goAhead.isPending) return undefined;
    if (reading.kind === "over" && reading.successor)
      await runErrand(
        { workflow: "watch", task: reading.successor, title: "Watches the PR", order: null },
        this.reporter,
      );
    const state = afterReading(before, reading);
    // A watcher that waits to try a job again has to look even if nothing changes.
    const idleMs = reading.kind === "open" && state.retryAt <= Date.now() ? reading.idleMs : undefined;
    await this.change(state);
    if (reading.kind === "over") {
      if (reading.state !== "stopped" && !reading.successor && patched("learns-from-ended-prs")) await this.conclude();
      return state.state;
    }
    // It is a look that tells the operator that the watcher has given up, so that one comes at once.
    const hasGivenUp = state.needsHuman !== null && state.needsHuman.id !== before.needsHuman?.id;
    if (!state.running && !hasGivenUp) await this.goAhead.sleep(idleMs ?? reading.waitMs, this.alarm);
    return undefined;
  }

  /** Records how the PR ended, and starts the librarian. The watcher ends whether or not that succeeds. */
  private async conclude(): Promise<void> {
    try {
      const librarian = await this.on("remote", "record how the PR ended").concludePr(this.ref);
      if (librarian) await runErrand(librarian, this.reporter);
    } catch (error) {
      log.warn("nothing was learned from the PR", { cause: getFailureCause(error) });
    }
  }

  private async runJob(state: WatchState, dispatch: Dispatch): Promise<undefined> {
    const { ref, reporter } = this;
    const summary = `${dispatch.kind} of #${state.url.split("/").at(-1)}`;
    reporter.showWatch(state);
    const { job, pollMs } = await this.on("control", `ask for a ${summary}`).requestJob(ref, dispatch);
    const outcome = await runJob(job, summary, reporter);
    if (!outcome) {
      await this.goAhead.sleep(pollMs);
      return;
    }
    const result = await this.on("control", `after the ${summary}`).readJobResult(ref, dispatch.kind, job, outcome);
    await this.change(afterJob(state, result, pollMs, Date.now()));
  }

  /** The copy is saved first, so that no job starts that a recovered watcher would not know of. */
  private async change(state: WatchState): Promise<void> {
    const isChanged = JSON.stringify(state) !== JSON.stringify(this.state);
    if (isChanged) await this.on("control", `save the state: ${state.state}`).saveWatch(this.ref, state);
    this.state = state;
    this.reporter.showWatch(state);
  }

  private on(queue: "control" | "remote", summary: string) {
    return activitiesOn(this.ref.host, queue, summary);
  }
}

function afterReading(state: WatchState, reading: PrReading): WatchState {
  switch (reading.kind) {
    case "open":
      return afterPoll(state, reading.seen, reading.settings, Date.now());
    case "busy":
      return {
        ...state,
        state: "reconciling",
        detail: `waiting for run ${reading.runId}, which somebody else started`,
      };
    case "held":
      return afterHold(state, reading.detail, reading.isOwn);
    case "failed":
      return { ...state, detail: `The last look failed: ${reading.cause}` };
    case "over":
      return { ...state, state: reading.state, detail: "" };
  }
}
