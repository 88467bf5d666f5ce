import { type Agent, DEFAULT_MODEL } from "../../engines/rules/agents.js";
import { type FailureClass, REACTIONS } from "../../engines/rules/failures.js";
import type { Ending } from "./endings.js";
import { getBehaviour } from "./kinds/index.js";
import { listAgents } from "./plan.js";
import { findCurrentStop, getEpoch, listSteps, type RunRecord } from "./record.js";
import type { StepOf } from "./steps.js";

// A probe is one tiny request that shows, before a turn is paid for, that an agent's model and credential work.

/** The failures that a turn would hit too. Any other failure may be gone by then. */
const REFUSALS = ["auth_failed", "unknown_model", "no_credit", "spending_cap"] as const;

export function isRefusal(failure: FailureClass | undefined): failure is (typeof REFUSALS)[number] {
  return REFUSALS.some((each) => each === failure);
}

/**
 * One agent for each tool and model, until a turn has finished. A run with no coder needs no probes, because it pays
 * for nothing before its reviewers.
 */
export function listAgentsToProbe(run: RunRecord): Agent[] {
  const hasBegun = listSteps(run, "turn").some(({ outcome }) => outcome.kind !== "failed");
  if (hasBegun || !run.plan.coder || !getBehaviour(run.plan).probesModels) return [];
  const agents = listAgents(run.plan);
  return agents.filter((agent) => agent === agents.find((other) => isSameModel(agent, other)));
}

/** The probes of an agent's model since the operator's last decision. */
export function listProbes(run: RunRecord, agent: Agent): StepOf<"probe">[] {
  return listSteps(run, "probe").filter((probe) => probe.epoch === getEpoch(run) && isSameModel(probe, agent));
}

type NextProbe = { kind: "done" } | { kind: "try"; at: number } | { kind: "give up"; ending: Ending };

export function decideNextProbe(run: RunRecord, agent: Agent): NextProbe {
  const probes = listProbes(run, agent);
  const last = probes.at(-1);
  if (!last) return { kind: "try", at: 0 };
  const { failure, message, tool, model, role } = last;
  if (!isRefusal(failure)) return { kind: "done" };
  const { delays, status, action } = REACTIONS[failure];
  const delay = delays[probes.length - 1];
  if (delay !== undefined)
    return { kind: "try", at: Date.parse(last.at) + delay * 1000 * run.plan.settings.retryDelayScale };
  const roles = new Set(listAgents(run.plan).flatMap((other) => (isSameModel(other, agent) ? other.role : [])));
  const summary =
    `A test request to ${tool}'s ${model === DEFAULT_MODEL ? "default model" : model}, for ${[...roles].join(" and ")}, ` +
    `failed with ${failure}: ${message?.replace(/\.$/, "")}. No turn was paid for. ${action.replaceAll("TOOL", tool)}`;
  return { kind: "give up", ending: { status, role, failure, summary } };
}

/** If the run stopped because a provider does not know a model, the agent that uses that model. */
export function findAgentWithUnknownModel(run: RunRecord): Pick<Agent, "role" | "tool" | "model"> | undefined {
  const stop = findCurrentStop(run);
  if (stop?.failure !== "unknown_model") return undefined;
  const belongsToStop = ({ role, epoch }: { role: string; epoch: number }) =>
    role === stop.role && epoch === getEpoch(run);
  return (
    listSteps(run, "turn").findLast(belongsToStop) ??
    listSteps(run, "probe").findLast((probe) => belongsToStop(probe) && probe.failure === stop.failure)
  );
}

function isSameModel(a: Pick<Agent, "tool" | "model">, b: Pick<Agent, "tool" | "model">): boolean {
  return a.tool === b.tool && a.model === b.model;
}
