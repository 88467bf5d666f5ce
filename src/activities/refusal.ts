import { throwIfCancelled } from "../adapters/host/cancellation.js";
import { withoutSecrets } from "../adapters/known-secrets.js";
import type { Environment } from "../domain/environment.js";
import { InputError } from "../domain/errors.js";
import type { Refusal } from "../workflows/contract.js";

/** What the operator has to fix, as a step's result, which Temporal stores. Any other error is thrown on. */
export async function refusalFor(error: unknown, env: Environment): Promise<Refusal> {
  throwIfCancelled();
  if (!(error instanceof InputError)) throw error;
  return { refused: await withoutSecrets(error.message, env) };
}
