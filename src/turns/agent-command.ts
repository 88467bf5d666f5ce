import { randomUUID } from "node:crypto";
import { listLoginVariables, loadAccount, readFreshAccess } from "../engines/access.js";
import type { TurnOptions } from "../engines/engine.js";
import { ENGINES } from "../engines/index.js";
import { type Agent, DEFAULT_MODEL } from "../engines/rules/agents.js";
import { pickNamedVariables, pickRunVariables } from "../lib/environment.js";
import type { RunContext } from "../run/context.js";
import type { JobSpec } from "../run/sandbox-jobs.js";
import { MODEL_PORT } from "../sandbox/sandbox.js";
import { buildMeterOptions } from "./metering.js";

/** The part of a sandbox job that starts an agent's CLI and routes its model requests through the broker. */
export async function buildAgentCommand(
  context: RunContext,
  job: string,
  agent: Agent,
  options: Omit<TurnOptions, "model" | "effort" | "broker">,
): Promise<Pick<JobSpec, "argv" | "env" | "model">> {
  const { env } = context;
  const { tool, model, effort } = agent;
  const access = await readFreshAccess(tool, env);
  const account = await loadAccount(tool, access, env);
  const standIn = `stand-in-${randomUUID()}`;
  const command = ENGINES[tool].buildCommand({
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
      requests: ENGINES[tool].api.requests,
      meter: await buildMeterOptions(context, job, agent, access.login !== undefined),
      region: account.route,
      rereadIn: access.login && { ...pickRunVariables(env), ...pickNamedVariables(env, await listLoginVariables()) },
    },
  };
}
