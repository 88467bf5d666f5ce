import { z } from "zod";
import { getHttpStatus, unlessNotFound } from "../../forges/forge.js";
import { toGiteaSite } from "../../forges/gitea/site.js";
import { describeLeak, findLeaksInPatch, takeFirst } from "../../git/patch-secrets.js";
import { findKnownSecrets } from "../../git/secret-scanner.js";
import type { Allowlist } from "../../lib/allowlist.js";
import { InputError } from "../../lib/errors.js";
import { checkLinks } from "./links.js";
import type { LabRepo } from "./repo.js";

// The checks that a comment has to pass before it is posted.

export async function refuseSecrets(text: string, known: readonly string[]): Promise<void> {
  const [secret] = await findKnownSecrets(text, known);
  if (secret) throw new InputError(`The text holds ${secret.kind}, so nothing was posted. Take it out.`);
}

const commitSchema = z.object({ sha: z.string(), commit: z.object({ message: z.string() }) });
const LEAN = "stat=false&verification=false&files=false";

/**
 * A commit's full hash, or undefined if the repository lacks it. Throws if it, or one of the last 50 commits on its
 * branch, adds a credential.
 */
export async function checkCommit(repo: LabRepo, given: string, known: readonly string[]): Promise<string | undefined> {
  const { call, send } = repo.api;
  const cited = await call(commitSchema, "GET", `/git/commits/${given}?${LEAN}`).catch((error: unknown) => {
    // For an empty repository, Gitea answers 409 or 422 in place of 404.
    if (![404, 409, 422].includes(getHttpStatus(error) ?? 0)) throw error;
  });
  if (!cited) return undefined;
  const base = encodeURIComponent((await repo.read()).about.default_branch);
  const own = await call(z.array(commitSchema), "GET", `/commits?sha=${cited.sha}&not=${base}&limit=50&${LEAN}`).catch(
    unlessNotFound,
  );
  for (const { sha, commit } of own?.length ? own : [cited]) {
    const [inMessage] = await findKnownSecrets(commit.message, known);
    const { body } = await send("GET", `/git/commits/${sha}.diff`);
    const inFiles = body && (await takeFirst(findLeaksInPatch(body.pipeThrough(new TextDecoderStream()), known)));
    const leak = inMessage ? `${inMessage.kind}, in its message` : inFiles && describeLeak(inFiles);
    if (leak)
      throw new InputError(
        `Commit ${sha.slice(0, 10)} holds ${leak}, so nothing was posted. It is on the server: have the credential revoked, and cite a branch without it.`,
      );
  }
  return cited.sha;
}

/** Maps a repository's web pages to API paths. Web pages accept no token, so a private repository needs the API. */
const PAGES: [RegExp, string][] = [
  [/^\/?$/, ""],
  [/^\/(?:issues|pulls)\/(\d+)(?:\/files|\/commits)?\/?$/, "/issues/$1"],
  [/^\/commit\/(\w+)$/, `/git/commits/$1?${LEAN}`],
  [/^\/(?:src|raw)\/commit\/(\w+)\/?(.*)$/, "/contents/$2?ref=$1"],
  [/^\/(?:src|raw)\/(?:branch|tag)\/(.+\.\w+)$/, "/raw/$1"],
  [/^\/src\/branch\/([^/]+(?:\/\d+-[^/]+)?)\/?$/, "/branches/$1"],
];

export async function checkPages(repo: LabRepo, links: readonly string[], reach?: Allowlist): Promise<string[]> {
  const site = toGiteaSite(repo.ref.apiUrl);
  // The server may call itself by another name than the one that this host reaches it by.
  const roots = [`${site}/${repo.name}`, (await repo.read()).about.html_url].map((root) => root.toLowerCase());
  async function fetchOwnPage({ origin, pathname }: URL): Promise<number | undefined> {
    const root = roots.find((each) => `${origin}${pathname}/`.toLowerCase().startsWith(`${each}/`));
    if (!root || /%2[ef]/i.test(pathname)) return undefined;
    const rest = (origin + pathname).slice(root.length);
    const page = PAGES.find(([pattern]) => pattern.test(rest));
    if (!page) return undefined;
    const [pattern, apiPath] = page;
    return repo.api.send("GET", rest.replace(pattern, apiPath)).then(
      async (response) => response.body?.cancel().then(() => response.status),
      (error: unknown) => getHttpStatus(error),
    );
  }
  return checkLinks(links, { forge: new URL(site).origin, fetchOwnPage, reach });
}
