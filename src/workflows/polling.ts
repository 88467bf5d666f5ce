import { condition, defineSignal, setHandler, workflowInfo } from "@temporalio/workflow";
import { WAKE } from "./contract.js";

export const AFTER_ERROR_MS = 60_000;

/** A poll adds a dozen events, so a workflow that polls starts a new history after some forty of them. */
export function hasRoomInHistory(): boolean {
  return workflowInfo().historyLength < 500;
}

/** A wait between polls that the `wake` signal cuts short, also one that came during the poll before. */
export class Alarm {
  hasRung = false;

  constructor() {
    setHandler(defineSignal(WAKE), () => {
      this.hasRung = true;
    });
  }

  reset(): void {
    this.hasRung = false;
  }

  async wait(ms: number): Promise<void> {
    if (!this.hasRung) await condition(() => this.hasRung, ms, { summary: "until the next look" });
  }
}
