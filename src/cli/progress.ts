import { createLogUpdate } from "log-update";
import type { RunSnapshot } from "../client/index.js";
import { formatCost, printable } from "../lib/text.js";
import { describePlan, describeStep, formatSeconds, getStage } from "../run/rules/progress.js";
import { computeCost } from "../run/rules/record.js";
import { getStepName } from "../run/rules/steps.js";
import { getInvocation } from "./invocation.js";

/** Prints each finished step once. A terminal also gets a live status line; other outputs get one line per stage. */
export class Progress {
  private readonly live: ReturnType<typeof createLogUpdate> | undefined;
  private readonly began = Date.now();
  private readonly shown = new Set<string>();
  private lastStage = "";

  constructor(private readonly out: NodeJS.WriteStream = getInvocation().stderr) {
    this.live = out.isTTY && getInvocation().env.TERM !== "dumb" ? createLogUpdate(out) : undefined;
  }

  readonly note = (line: string): void => {
    this.live?.clear();
    this.out.write(`${printable(line)}\n`);
  };

  readonly update = (run: RunSnapshot | undefined): void => {
    if (!run) {
      this.showStatus("preparing", "");
      return;
    }
    const { record } = run;
    this.printOnce(run.dir, () => [`run       ${record.plan.runId} in ${run.dir}`, ...describePlan(record.plan)]);
    for (const step of record.steps) this.printOnce(`${run.dir}/${getStepName(step)}`, () => describeStep(step));
    if (run.result) return;
    const { round, stage } = getStage(record);
    this.showStatus(`round ${round} · ${stage}`, ` · ${formatCost(computeCost(record))}`);
  };

  get isLive(): boolean {
    return this.live !== undefined;
  }

  /** Replaces the live lines of a terminal. */
  redraw(lines: readonly string[]): void {
    this.live?.(printable(lines.join("\n")));
  }

  readonly finish = (): void => {
    this.live?.clear();
    this.live?.done();
  };

  private printOnce(key: string, lines: () => string[]): void {
    if (this.shown.has(key)) return;
    this.shown.add(key);
    for (const line of lines()) this.note(line);
  }

  private showStatus(stage: string, cost: string): void {
    const line = `${stage} · ${formatSeconds((Date.now() - this.began) / 1000)}${cost}`;
    const withoutNames = stage.replace(/ \(.*?\)/, "");
    if (this.live) this.live(line);
    else if (withoutNames !== this.lastStage) this.note(line.replaceAll(" · ", " | "));
    this.lastStage = withoutNames;
  }
}
