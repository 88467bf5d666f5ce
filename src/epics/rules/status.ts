import { digest } from "../../lib/digest.js";
import { formatUsd } from "../../lib/text.js";
import type { StackEntry } from "../../pull-requests/stacks/rules/entry.js";
import { getStage } from "../../run/rules/progress.js";
import { findCurrentStop, getPhase, listSteps, type RunRecord } from "../../run/rules/record.js";
import { findRedispatchTime } from "../../run/rules/usage-limits.js";
import type { StoredRefusal } from "../../trackers/rules/sync-state.js";
import { type Epic, type EpicGate, type EpicState, type EpicStory, hasPassed, type Order } from "./epic.js";

/** What is on disk of one of an epic's stories. `run` is its current run, unless that is being replaced. */
export interface StoryFacts {
  run: RunRecord | undefined;
  refusal: StoredRefusal | undefined;
  entry: StackEntry | undefined;
}

/**
 * A `waiting` story starts by itself, and a `held` one only after the operator has done something. An `outdated` one's
 * run no longer matches its file or the stories that it depends on.
 */
export type StoryState = "waiting" | "held" | "starting" | "working" | "stopped" | "refused" | "outdated" | "delivered";

export interface StoryStatus extends EpicStory, StoryFacts {
  state: StoryState;
  detail: string;
  /** The epic's command to it, until it has been applied. */
  order: Order | undefined;
}

export interface EpicStatus {
  epic: Epic;
  stored: EpicState;
  state: "working" | "checking" | "stopped" | "paused" | "cancelled" | "delivered";
  stories: StoryStatus[];
  spentUsd: number;
  isAtCeiling: boolean;
  /** Identifies the stories' runs, once they have all been delivered. */
  gateKey: string | null;
  gate: EpicGate | null;
}

/** A start that fails for a passing cause is shown as refused after this many tries. It is still tried again. */
const QUIET_TRIES = 3;
const GOES_ON: readonly StoryState[] = ["waiting", "starting", "working", "delivered"];

export function isActive({ state }: Pick<StoryStatus, "state">): boolean {
  return state === "starting" || state === "working";
}

/** Changes whenever a command has been applied to a run. */
export function getPosition(run: RunRecord): string {
  return `${run.plan.runId} ${listSteps(run, "order").length + listSteps(run, "decision").length}`;
}

/** `facts` are in the order of the epic's stories. */
export function computeEpicStatus(
  epic: Epic,
  stored: EpicState,
  facts: readonly StoryFacts[],
  spentUsd: number,
): EpicStatus {
  const isAtCeiling = epic.maxCostUsd !== null && spentUsd >= epic.maxCostUsd;
  const ceiling = isAtCeiling ? `The epic has reached its ceiling of ${formatUsd(epic.maxCostUsd ?? 0)}.` : undefined;
  const obstacle = stored.hold ? `The epic is ${stored.hold}.` : ceiling;
  const byId = new Map<string, StoryStatus>();
  for (const [index, story] of epic.stories.entries()) {
    const known = { ...story, ...(facts[index] as StoryFacts) };
    const parents = story.dependsOn.flatMap((taskId) => byId.get(taskId) ?? []);
    const { run } = known;
    const given = stored.orders[story.taskId];
    const order = run && given?.position === getPosition(run) ? given : undefined;
    const judged = run ? judgeRun(known, run, parents, order) : judgeUnstarted(known, parents, obstacle);
    byId.set(story.taskId, { ...known, ...judged, order });
  }
  const stories = [...byId.values()];
  queueBeyondLimit(stories, epic.concurrency);

  const isDelivered = stories.every(({ state }) => state === "delivered");
  const gateKey = isDelivered ? digest(stories.map(({ run }) => run?.plan.runId)) : null;
  const gate = stored.gate?.key === gateKey ? stored.gate : null;
  function chooseState(): EpicStatus["state"] {
    if (stories.some(isActive)) return "working";
    if (gate && hasPassed(gate)) return "delivered";
    if (stored.hold) return stored.hold;
    return isDelivered && (!gate || gate.status === "running") ? "checking" : "stopped";
  }
  return { epic, stored, state: chooseState(), stories, spentUsd, isAtCeiling, gateKey, gate };
}

type Judged = Pick<StoryStatus, "state" | "detail">;

function judgeRun(
  story: EpicStory & StoryFacts,
  run: RunRecord,
  parents: readonly StoryStatus[],
  order: Order | undefined,
): Judged {
  const stop = findCurrentStop(run);
  if (!stop) {
    const { round, stage } = getStage(run);
    return { state: "working", detail: `round ${round}, ${stage}` };
  }
  const isAnswered = order?.argument.when === stop.number || (order?.name === "resume" && stop.pausedAt !== undefined);
  if (isAnswered) return { state: "working", detail: "going on" };
  const until = findRedispatchTime(run);
  if (until) return { state: "working", detail: `waits for a usage limit until ${until}` };
  const outdated = explainOutdated(story, run, parents);
  if (outdated) return { state: "outdated", detail: outdated };
  if (getPhase(run) === "delivered") return { state: "delivered", detail: "" };
  return {
    state: "stopped",
    detail: getPhase(run) === "abandoned" ? "It was abandoned." : (stop.deliveryError ?? stop.summary),
  };
}

/** Once its PR is merged, a story is done whatever has changed since. */
function explainOutdated(
  { editedSince, entry }: EpicStory & StoryFacts,
  { plan }: RunRecord,
  parents: readonly StoryStatus[],
): string | undefined {
  if (entry?.pr?.state === "merged") return undefined;
  if (editedSince === plan.runId) return `Its file was edited after run ${plan.runId} began.`;
  const builtOn = plan.stack?.parents.map(({ branch }) => branch) ?? [];
  const missed = parents.find(({ run }) => !run || !builtOn.includes(run.plan.branch));
  return missed && `Run ${plan.runId} does not build on the latest run of ${missed.file}.`;
}

function judgeUnstarted(
  { refusal }: StoryFacts,
  parents: readonly StoryStatus[],
  obstacle: string | undefined,
): Judged {
  if (refusal && (!refusal.passing || (refusal.tries ?? 0) >= QUIET_TRIES))
    return { state: "refused", detail: refusal.message };
  const name = (stories: readonly StoryStatus[]) => stories.map(({ file }) => file).join(", ");
  const stuck = parents.filter(({ state }) => !GOES_ON.includes(state));
  if (stuck.length > 0) return { state: "held", detail: `It needs ${name(stuck)}.` };
  if (obstacle) return { state: "held", detail: obstacle };
  const unfinished = parents.filter(({ state }) => state !== "delivered");
  return unfinished.length > 0
    ? { state: "waiting", detail: `for ${name(unfinished)}` }
    : { state: "starting", detail: "" };
}

/** Free slots go to the stories with the longest chains of others after them, since those decide when the epic ends. */
function queueBeyondLimit(stories: readonly StoryStatus[], concurrency: number): void {
  const chains = new Map<string, number>();
  const getChain = ({ taskId }: EpicStory) => chains.get(taskId) ?? 0;
  for (const story of stories.toReversed())
    for (const parent of story.dependsOn) chains.set(parent, Math.max(chains.get(parent) ?? 0, getChain(story) + 1));
  const free = Math.max(0, concurrency - stories.filter(({ state }) => state === "working").length);
  const ready = stories.filter(({ state }) => state === "starting").sort((a, b) => getChain(b) - getChain(a));
  for (const story of ready.slice(free)) Object.assign(story, { state: "waiting", detail: "for a free slot" });
}
