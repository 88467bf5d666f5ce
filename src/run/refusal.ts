import { throwIfCancelled } from "../host/cancellation.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import type { Refusal } from "../workflows/contract.js";
import { withoutSecrets } from "./known-secrets.js";

/** What the operator has to fix, as a step's result, which Temporal stores. Any other error is thrown on. */
export async function refusalFor(error: unknown, env: Environment): Promise<Refusal> {
  throwIfCancelled();
  if (!(error instanceof InputError)) throw error;
  return { refused: await withoutSecrets(error.message, env) };
}
