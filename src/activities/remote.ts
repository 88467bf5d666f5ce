import type { Forge } from "../adapters/forges/forge.js";
import { missingToken, openForge } from "../adapters/forges/index.js";
import type { Origin } from "../adapters/git/origin.js";
import type { Environment } from "../domain/environment.js";
import type { ForgeRef } from "../domain/run/plan.js";

export interface Remote {
  origin: Origin | undefined;
  /** Present when the run is to open a PR. */
  forge: Forge | undefined;
}

/** `origin` with the forge's token, and the forge itself. The token is needed only for a PR. */
export async function reachRemote(
  origin: Origin | undefined,
  ref: ForgeRef | null,
  openPr: boolean,
  env: Environment,
): Promise<Remote> {
  const access = ref ? await openForge(ref, env) : undefined;
  if (ref && openPr && !access) throw missingToken(ref);
  return { origin: origin?.authenticated(access), forge: openPr ? access?.forge : undefined };
}
