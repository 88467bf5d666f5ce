import { SERVICE_TOKENS } from "../config/rules/shapes.js";
import { pickLoginVariables, readModelAccess } from "../engines/access.js";
import type { ModelAccess } from "../engines/login.js";
import type { Agent, Tool } from "../engines/rules/agents.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { listSecrets } from "../lib/secrets.js";

/**
 * Checks that every agent has a way to its model, and that `pass_env` would put none of our credentials in a sandbox.
 * Returns the tools that a subscription pays for.
 */
export async function requireModelAccess(
  agents: readonly Agent[],
  passEnv: readonly string[],
  env: Environment,
): Promise<Tool[]> {
  const token = passEnv.find((name) => SERVICE_TOKENS.includes(name));
  if (token) throw refusePassing(token, "a forge or a tracker");
  const subscriptions = new Set<Tool>();
  for (const { tool, model } of new Map(agents.map((agent) => [`${agent.tool} ${agent.model}`, agent])).values()) {
    const access = await readModelAccess(tool, env, model);
    if (access.login) subscriptions.add(tool);
    await requireCredentialStaysOut(tool, access, passEnv, env);
  }
  return [...subscriptions];
}

/** This is checked for each turn too, because a run can be resumed with another model or another key. */
export async function requireCredentialStaysOut(
  tool: Tool,
  access: ModelAccess,
  passEnv: readonly string[],
  env: Environment,
): Promise<void> {
  const secrets = [...access.secrets, ...listSecrets(access.signing ? await pickLoginVariables(tool, env) : {})];
  const leaking = passEnv.find((name) => env[name] && secrets.includes(env[name].trim()));
  if (leaking) throw refusePassing(leaking, `${tool}'s model`);
}

function refusePassing(variable: string, service: string): InputError {
  return new InputError(
    `pass_env has ${variable}, which is a credential for ${service}, and no agent may see that. If the project needs one, give it its own, under another name.`,
  );
}
