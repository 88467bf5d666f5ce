import { throwIfCancelled } from "../host/cancellation.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import type { Refusal } from "../workflows/contract.js";
import { withoutSecrets } from "./known-secrets.js";

/**
 * Turns an `InputError` into an activity's result, without secrets because Temporal stores it. Any other error is
 * rethrown.
 */
export async function toRefusal(error: unknown, env: Environment): Promise<Refusal> {
  throwIfCancelled();
  if (!(error instanceof InputError)) throw error;
  return { refused: await withoutSecrets(error.message, env) };
}
