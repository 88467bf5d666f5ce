import type { Checkout } from "../git/checkout.js";
import { Origin } from "../git/origin.js";
import type { Environment } from "../lib/environment.js";
import { InputError } from "../lib/errors.js";
import { detectForge } from "./detect.js";
import type { Forge } from "./forge.js";
import type { ForgeHttp } from "./http.js";
import { buildMissingTokenError, openForge } from "./index.js";
import { FORGES } from "./registry.js";
import { type ForgeRef, formatRepoName, isSameRepo } from "./rules/ref.js";
import { UPSTREAM_SETTING, Upstreams } from "./upstream.js";

const SITE_HELP = Object.values(FORGES)
  .map(({ siteHelp }) => siteHelp)
  .join(" ");
export const UNKNOWN_FORGE = `origin is not on a known forge, so a run ends with a local branch. ${SITE_HELP}`;

export interface Remote {
  /** Where branches are pushed. Its `upstream` has the base. */
  origin: Origin | undefined;
  ref: ForgeRef | null;
  /** Present when a PR is to be opened. */
  forge: Forge | undefined;
}

/** Selects the repository when `origin` is a fork. The default is the one that the operator has configured. */
interface RepoSelection {
  /** The repository that a run has already recorded. */
  known?: ForgeRef | null | undefined;
  /** The address of a PR or an issue. If it names one of the remotes, that remote is selected. */
  url?: string | null | undefined;
  /** Set for the daemon's queues, where someone else's repository must not be able to start work. */
  onlyOrigin?: boolean;
}

async function locate(
  checkout: Checkout,
  env: Environment,
  { known, url, onlyOrigin }: RepoSelection,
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

/**
 * Opens a checkout's `origin` with the forge's token, and the forge itself. A token is required only if `openPr` is
 * set.
 */
export async function reachRemote(
  checkout: Checkout,
  env: Environment,
  { openPr, known }: { openPr: boolean } & Pick<RepoSelection, "known">,
): Promise<Remote> {
  const { origin, ref } = await locate(checkout, env, { known });
  const access = ref ? await openForge(ref, env) : undefined;
  if (ref && openPr && !access) throw buildMissingTokenError(ref);
  return { origin: origin?.authenticated(access), ref, forge: openPr ? access?.forge : undefined };
}

/** Like `reachRemote`, but throws without a forge. It is for commands about a PR or an issue. */
export async function reachForge(
  checkout: Checkout,
  env: Environment,
  { http, ...selection }: RepoSelection & { http?: Pick<ForgeHttp, "for"> | undefined } = {},
): Promise<{ origin: Origin; ref: ForgeRef; forge: Forge }> {
  const { origin, ref } = await locate(checkout, env, selection);
  if (!origin || !ref) {
    throw new InputError(`${checkout.path} has no origin on a known forge, so it has no PRs. ${SITE_HELP}`);
  }
  const access = await openForge(ref, env, http);
  if (!access) throw buildMissingTokenError(ref, "");
  return { origin: origin.authenticated(access), ref, forge: access.forge };
}

/** Returns the commit that a run would start from, and origin's branches. */
export async function findBase(
  checkout: Checkout,
  { origin }: Pick<Remote, "origin">,
  named: string | null,
): ReturnType<Origin["fetchBase"]> {
  if (!origin) return { ...(await checkout.localBase(named)), branches: new Set() };
  const base = await origin.upstream.fetchBase(named);
  return origin.upstream === origin ? base : { ...base, branches: (await origin.listBranches()).branches };
}

/** Returns a notice if `origin` is a fork and the operator has not configured where PRs go. */
export async function describeFork(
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
