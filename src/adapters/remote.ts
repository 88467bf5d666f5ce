import type { Environment } from "../domain/environment.js";
import { InputError } from "../domain/errors.js";
import type { ForgeRef } from "../domain/run/plan.js";
import { detectForge } from "./forges/detect.js";
import type { Forge } from "./forges/forge.js";
import type { ForgeHttp } from "./forges/http.js";
import { missingToken, openForge } from "./forges/index.js";
import type { Checkout } from "./git/checkout.js";
import { Origin } from "./git/origin.js";

const NAME_THE_FORGE = "For Gitea set GITEA_URL and GITEA_TOKEN; for GitHub Enterprise, GITHUB_API_URL.";
export const UNKNOWN_FORGE = `origin is not on a known forge, so a run ends with a local branch. ${NAME_THE_FORGE}`;

export interface Remote {
  origin: Origin | undefined;
  ref: ForgeRef | null;
  /** Present when a PR is to be opened. */
  forge: Forge | undefined;
}

/** A checkout's `origin` with the forge's token, and the forge itself. The token is needed only for a PR. */
export async function reachRemote(
  checkout: Checkout,
  env: Environment,
  { openPr, known }: { openPr: boolean; known?: ForgeRef | null },
): Promise<Remote> {
  const origin = await Origin.of(checkout);
  const ref = known !== undefined ? known : ((origin && (await detectForge(origin.urls, env))) ?? null);
  const access = ref ? await openForge(ref, env) : undefined;
  if (ref && openPr && !access) throw missingToken(ref);
  return { origin: origin?.authenticated(access), ref, forge: openPr ? access?.forge : undefined };
}

/** For a command about a PR, which cannot do without the forge. */
export async function reachForge(
  checkout: Checkout,
  env: Environment,
  http?: ForgeHttp,
): Promise<{ origin: Origin; ref: ForgeRef; forge: Forge }> {
  const origin = await Origin.of(checkout);
  const ref = origin && (await detectForge(origin.urls, env));
  if (!origin || !ref) {
    throw new InputError(`${checkout.path} has no origin on a known forge, so it has no PRs. ${NAME_THE_FORGE}`);
  }
  const access = await openForge(ref, env, http);
  if (!access) throw missingToken(ref, "");
  return { origin: origin.authenticated(access), ref, forge: access.forge };
}

/** The commit that a run would start from, and origin's branches. */
export async function findBase(
  checkout: Checkout,
  { origin }: Remote,
  named: string | null,
): ReturnType<Origin["fetchBase"]> {
  return origin ? origin.fetchBase(named) : { ...(await checkout.localBase(named)), branches: new Set() };
}
