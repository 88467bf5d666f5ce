import {
  type AgentActivity,
  type RunSnapshot,
  type StoryClient,
  toRunReport,
  type WaitOptions,
} from "../client/index.js";
import { EXIT } from "../run/rules/endings.js";
import { getStage } from "../run/rules/progress.js";
import { computeCost, listSteps } from "../run/rules/record.js";
import { getStepName } from "../run/rules/steps.js";
import { onInterrupt } from "./interrupt.js";
import { getInvocation, setExitCode } from "./invocation.js";
import { answer, answerJson } from "./output.js";
import { Progress } from "./progress.js";
import { summarise } from "./summary.js";

export interface AttachFlags {
  once?: boolean;
  wait?: boolean;
  stream?: boolean;
  json?: boolean;
}

const RECENT_ACTIONS = 10;

const describe = ({ round, role, text }: AgentActivity) => `round ${round}: ${role}> ${text}`;

/** Implements `attach`. It never changes the run, so Ctrl-C ends only the command. */
export async function showRun(client: StoryClient, name: string, flags: AttachFlags): Promise<void> {
  if (flags.once) {
    const run = await client.inspect(name);
    return printRun(client, run, flags, (await client.activity(run)).slice(-RECENT_ACTIONS));
  }
  const signal = onInterrupt();
  const progress = new Progress(flags.json ? getInvocation().stderr : getInvocation().stdout);
  const waitOptions = flags.stream ? streamEvents(client) : flags.wait ? {} : showProgress(progress);
  try {
    const handle = await client.attach(name);
    if (handle.replayed && flags.stream) await waitOptions.onProgress?.(handle.before);
    const run = await handle.stopped({ ...waitOptions, signal }).finally(progress.finish);
    if (flags.stream) emit("outcome", { ...toRunReport(handle.taskId, run), phase: run.phase });
    else await printRun(client, run, flags, []);
    if (flags.wait) setExitCode(run.result?.exit_code);
  } catch (error) {
    if (!signal.aborted) throw error;
    setExitCode(EXIT.interrupted);
  }
}

async function printRun(client: StoryClient, run: RunSnapshot, { json }: AttachFlags, activity: AgentActivity[]) {
  if (json) return answerJson({ ...toRunReport(run.record.plan.taskId, run), ...toStateEvent(run), activity });
  for (const line of [...summarise(run, await client.whereIs(run.workflowId)), ...activity.map(describe)]) answer(line);
}

function showProgress(progress: Progress): WaitOptions {
  return { onProgress: progress.update, onActivity: (activity) => progress.note(describe(activity)) };
}

/** Prints JSON lines: `state` whenever the state changes or an agent acts, and `handoff` for each finished turn. */
function streamEvents(client: StoryClient): WaitOptions {
  const sent = new Set<string>();
  let state = {};
  return {
    onActivity: (activity) => emit("state", { ...state, activity }),
    async onProgress(run) {
      if (!run) return;
      const now = toStateEvent(run);
      if (JSON.stringify(now) !== JSON.stringify(state)) emit("state", now);
      state = now;
      for (const turn of listSteps(run.record, "turn")) {
        const { round, role, outcome } = turn;
        if (outcome.kind !== "done" || sent.has(getStepName(turn))) continue;
        sent.add(getStepName(turn));
        const text = (await client.handoff(run, round, role)) ?? null;
        emit("handoff", { run_id: now.run_id, round, role, status: outcome.handoff?.status ?? null, text });
      }
    },
  };
}

function toStateEvent({ record, phase, result }: RunSnapshot) {
  const { round, stage, agents } = result ? { round: result.rounds, stage: null, agents: [] } : getStage(record);
  return { run_id: record.plan.runId, phase, round, stage, active_agents: agents, cost_usd: computeCost(record).usd };
}

function emit(event: "state" | "handoff" | "outcome", fields: object): void {
  getInvocation().stdout.write(`${JSON.stringify({ event, ...fields })}\n`);
}
