import type {
  AgentActivity,
  ChangedPatch,
  EpicReport,
  EpicStoryReport,
  KnownRepository,
  LessonReport,
  ListedRun,
  SpendReport,
  SpendRow,
  StatsReport,
} from "../client/index.js";
import type { WatchReport } from "../client/watch-client.js";
import type { PendingQuestion, RunDetails } from "../run/rules/details.js";
import type { SignalName } from "../run/rules/endings.js";

// The types of the JSON that the server and the page exchange.

export type {
  ChangedPatch,
  EpicReport,
  EpicStoryReport,
  KnownRepository,
  LessonReport,
  PendingQuestion,
  RunDetails,
  SpendReport,
  SpendRow,
  StatsReport,
};
export type Row = ListedRun & { watch?: WatchReport | null };

/** What the page knows of any run, including one on another host. */
export type RunSummary = Omit<Row, "run_dir" | "workflow_id">;

export interface Listing {
  runs: Row[];
  notices: string[];
}

/** `details` is null for a run on another host. */
export interface RunPage {
  run: RunSummary;
  asking: PendingQuestion | null;
  details: (RunDetails & { story: string; head: string; activity: AgentActivity[]; blocked: string[] }) | null;
  /** The URL of the run's workflow in Temporal's Web UI. */
  temporal: string | null;
  /** The id of the run that replaced this one, if the story was developed again. */
  successor: string | null;
  /** The run has work to do, but the service is down. */
  isHalted: boolean;
}

export interface Command {
  name: Exclude<SignalName, "pause"> | "cancel";
  /** The answer for `resume`, or the guidance for `steer`. */
  text?: string | undefined;
  /** The number of the stop that the page showed. The command is refused if the run has moved on since. */
  stop?: number | undefined;
  maxCostUsd?: number | undefined;
}

/** Adds a lesson to the repository of a checkout, or forgets one. */
export type LessonCommand = { repo: string } & ({ text: string; paths: string[] } | { forget: string });
