import type { Checkout } from "../git/checkout.js";
import { Origin } from "../git/origin.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { detectForge } from "./detect.js";
import type { Forge } from "./forge.js";
import type { ForgeHttp } from "./http.js";
import { missingToken, openForge } from "./index.js";
import { FORGES } from "./registry.js";
import { type ForgeRef, formatRepoName } from "./rules/ref.js";
import { isSameRepo, UPSTREAM_SETTING, Upstreams } from "./upstream.js";

const NAME_THE_FORGE = Object.values(FORGES)
  .map(({ siteHelp }) => siteHelp)
  .join(" ");
export const UNKNOWN_FORGE = `origin is not on a known forge, so a run ends with a local branch. ${NAME_THE_FORGE}`;

export interface Remote {
  /** Where branches are pushed. Its `upstream` has the base. */
  origin: Origin | undefined;
  ref: ForgeRef | null;
  /** Present when a PR is to be opened. */
  forge: Forge | undefined;
}

/** Which repository is meant, where `origin` is a fork. By default it is the one that the operator has chosen. */
interface Which {
  /** That of a run which has begun. */
  known?: ForgeRef | null | undefined;
  /** The address of a PR or an issue. If that names one of the remotes, it is the one. */
  url?: string | null | undefined;
  /** For the daemon's queues: nobody else's repository may start work here. */
  onlyOrigin?: boolean;
}

async function locate(
  checkout: Checkout,
  env: Environment,
  { known, url, onlyOrigin }: Which,
): Promise<Omit<Remote, "forge">> {
  const origin = await Origin.of(checkout);
  if (!origin || known === null || (known && !known.fork)) return { origin, ref: known ?? null };
  const own = known?.fork ? { ...known, ...known.fork } : await detectForge(origin.urls, env);
  if (!own || onlyOrigin) return { origin, ref: own ?? null };
  const upstreams = await Upstreams.of(checkout, own, env);
  const upstream = known ?? (url ? await upstreams.namedBy(url) : undefined) ?? (await upstreams.chosen());
  if (!upstream || isSameRepo(upstream, own)) return { origin, ref: own };
  return {
    origin: origin.withFork(await upstreams.findAddress(upstream)),
    ref: { ...upstream, fork: { owner: own.owner, repo: own.repo } },
  };
}

/** A checkout's `origin` with the forge's token, and the forge itself. The token is needed only for a PR. */
export async function reachRemote(
  checkout: Checkout,
  env: Environment,
  { openPr, known }: { openPr: boolean } & Pick<Which, "known">,
): Promise<Remote> {
  const { origin, ref } = await locate(checkout, env, { known });
  const access = ref ? await openForge(ref, env) : undefined;
  if (ref && openPr && !access) throw missingToken(ref);
  return { origin: origin?.authenticated(access), ref, forge: openPr ? access?.forge : undefined };
}

/** For a command about a PR or an issue, which cannot do without the forge. */
export async function reachForge(
  checkout: Checkout,
  env: Environment,
  { http, ...which }: Which & { http?: ForgeHttp | undefined } = {},
): Promise<{ origin: Origin; ref: ForgeRef; forge: Forge }> {
  const { origin, ref } = await locate(checkout, env, which);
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
  if (!origin) return { ...(await checkout.localBase(named)), branches: new Set() };
  const base = await origin.upstream.fetchBase(named);
  return origin.upstream === origin ? base : { ...base, branches: (await origin.listBranches()).branches };
}

/** What to tell an operator whose `origin` is a fork, and who has not said where PRs go. */
export async function forkNotice(
  checkout: Checkout,
  { ref, forge }: Remote,
  env: Environment,
): Promise<string | undefined> {
  const parent = ref && !ref.fork && (await forge?.parent());
  if (!parent || (await (await Upstreams.of(checkout, ref, env)).chosen())) return undefined;
  return (
    `origin is a fork of ${parent}. The PR goes to the fork, ${formatRepoName(ref)}, and starts from the fork's base, which may be behind. ` +
    `To work on ${parent}, run "gh repo set-default ${parent}" or "git config ${UPSTREAM_SETTING} ${parent}". ` +
    `To keep to the fork, run "git config ${UPSTREAM_SETTING} origin".`
  );
}
