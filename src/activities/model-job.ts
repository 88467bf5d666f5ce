import { randomUUID } from "node:crypto";
import { accountOf, freshAccess } from "../adapters/engines/access.js";
import type { TurnOptions } from "../adapters/engines/engine.js";
import { ENGINES } from "../adapters/engines/index.js";
import { MODEL_PORT } from "../adapters/sandboxes/sandbox.js";
import { type Agent, DEFAULT_MODEL } from "../domain/agents.js";
import { runEnvironment } from "../domain/environment.js";
import type { Workplace } from "./host.js";
import { meterOptionsFor } from "./metering.js";
import type { JobOrder } from "./sandboxed.js";

/** The part of a job that starts an agent's CLI, and leads it to its model through the broker. */
export async function agentCommand(
  place: Workplace,
  job: string,
  agent: Agent,
  options: Omit<TurnOptions, "model" | "effort" | "broker">,
): Promise<Pick<JobOrder, "argv" | "env" | "model">> {
  const { env } = place;
  const { tool, model, effort } = agent;
  const access = await freshAccess(tool, env);
  const account = await accountOf(tool, access, env);
  const standIn = `stand-in-${randomUUID()}`;
  const command = ENGINES[tool].command({
    ...options,
    model: model === DEFAULT_MODEL ? (account.defaultModel ?? null) : model,
    effort,
    broker: { url: `http://127.0.0.1:${MODEL_PORT}`, variable: access.variable, standIn },
  });
  return {
    argv: command.argv,
    env: { ...access.cliVariables, ...command.env },
    model: {
      tool,
      access,
      standIn,
      requests: ENGINES[tool].requests,
      meter: await meterOptionsFor(place, job, agent, access.login !== undefined),
      region: account.route,
      rereadIn: access.login && runEnvironment(env),
    },
  };
}
