import type { AgentActivity, ChangedPatch, ListedRun, SpendReport, SpendRow, WatchReport } from "../client/index.js";
import type { PendingQuestion, RunDetails } from "../run/rules/details.js";
import type { SignalName } from "../run/rules/endings.js";

// What the server and its page say to each other.

export type { ChangedPatch, PendingQuestion as Asking, RunDetails, SpendReport, SpendRow };
export type Row = ListedRun & { watch?: WatchReport | null };

export interface Listing {
  runs: Row[];
  notices: string[];
}

/** Of another host's run there are no `details`. */
export interface RunPage {
  run: Omit<Row, "run_dir" | "workflow_id">;
  asking: PendingQuestion | null;
  details: (RunDetails & { story: string; head: string; activity: AgentActivity[]; blocked: string[] }) | null;
  temporal: string | null;
  /** The id of the run that has taken its place. */
  successor: string | null;
  /** It has work to do, and the service is down. */
  isHalted: boolean;
}

export interface Command {
  name: Exclude<SignalName, "pause"> | "cancel";
  /** An answer, or guidance. */
  text?: string | undefined;
  /** The stop that a decision answers. */
  stop?: number | undefined;
  maxCostUsd?: number | undefined;
}
