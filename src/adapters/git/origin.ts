import pRetry from "p-retry";
import { InputError, messageOf, UnreachableError } from "../../domain/errors.js";
import { type Checkout, PLAIN_FETCH } from "./checkout.js";
import type { Git } from "./git.js";

/** A forge's token, and the hosts that git may show it to. */
export interface GitToken {
  token: string;
  serves(hostname: string): boolean;
}

/** The `origin` remote, reached from the operator's checkout so that their ssh, URL and proxy settings apply. */
export class Origin {
  private constructor(
    /** As configured, then as git rewrites it, then where git pushes. */
    readonly urls: readonly string[],
    readonly git: Git,
  ) {}

  static async of({ git }: Checkout): Promise<Origin | undefined> {
    const urls = await Promise.all([
      git.ask(["config", "remote.origin.url"]),
      git.ask(["remote", "get-url", "origin"]),
      git.ask(["remote", "get-url", "--push", "origin"]),
    ]);
    return urls[0] ? new Origin([...new Set(urls.flatMap((url) => url ?? []))], git) : undefined;
  }

  /** The token travels in the environment and a credential helper, so it is in no URL, file or process list. */
  authenticated(auth: GitToken | undefined): Origin {
    if (!auth) return this;
    const sites = this.urls.flatMap((url) => (/^https?:/.test(url) && URL.canParse(url) ? new URL(url) : []));
    const helper = '!f() { echo username=x-access-token; echo "password=$STORY_FORGE_TOKEN"; }; f';
    const config = sites
      .filter((site) => auth.serves(site.hostname))
      .flatMap(({ origin }) => [`credential.${origin}.helper=`, `credential.${origin}.helper=${helper}`]);
    return new Origin(this.urls, this.git.with({ STORY_FORGE_TOKEN: auth.token }, config));
  }

  /** Fetches the named branch, or origin's default one, and lists origin's branches. */
  async fetchBase(named: string | null): Promise<{ branch: string; sha: string; branches: Set<string> }> {
    const listing = await this.reach(["ls-remote", "--symref", "origin", "HEAD", "refs/heads/*"]);
    const branches = new Set(
      [...listing.matchAll(/^[0-9a-f]+\trefs\/heads\/(.+)$/gm)].flatMap((match) => match[1] ?? []),
    );
    const head = /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1];
    // A bare repo's HEAD often names a branch that was never pushed.
    const guesses = named ? [named] : [head, "main", "master", ...(branches.size === 1 ? branches : [])];
    const branch = guesses.find((guess) => guess && branches.has(guess));
    if (!branch) {
      throw new InputError(
        named
          ? `origin has no branch "${named}". Check --branch.`
          : "origin has no default branch. Push one, or name the base with --branch.",
      );
    }
    const tracking = `refs/remotes/origin/${branch}`;
    await this.reach(["fetch", ...PLAIN_FETCH, "origin", `+refs/heads/${branch}:${tracking}`]);
    return { branch, sha: await this.git.line(["rev-parse", tracking]), branches };
  }

  /** The commit that origin has on a branch. */
  async headOf(branch: string): Promise<string | undefined> {
    return this.commitAt(`refs/heads/${branch}`);
  }

  /** Fetches what one of origin's refs points to, and makes no ref for it. Undefined if there is no such ref. */
  async fetchCommit(ref: string): Promise<string | undefined> {
    const sha = await this.commitAt(ref);
    if (sha) await this.reach(["fetch", ...PLAIN_FETCH, "origin", ref]);
    // The ref may have been rewritten in between.
    return !sha || (await this.git.ask(["cat-file", "-t", sha])) ? sha : this.fetchCommit(ref);
  }

  private async commitAt(ref: string): Promise<string | undefined> {
    const lines = (await this.reach(["ls-remote", "origin", ref])).split("\n");
    return lines.find((line) => line.endsWith(`\t${ref}`))?.split("\t")[0];
  }

  /** Adds commits to a branch that is still at `from`. False if it has moved, or is gone. */
  async fastForward(branch: string, { from, to, lfs }: { from: string; to: string; lfs: boolean }): Promise<boolean> {
    // With this proved the lease below forces nothing. It only refuses a branch that has been rewound or deleted.
    if (!(await this.git.contains(to, from)))
      throw new InputError(`${to} does not descend from ${from}, and is not pushed.`);
    const ref = `refs/heads/${branch}`;
    try {
      if (lfs) await this.pushLfs(to);
      await this.git.run([
        "push",
        "--progress",
        ...PLAIN_PUSH,
        `--force-with-lease=${ref}:${from}`,
        "origin",
        `${to}:${ref}`,
      ]);
      return true;
    } catch (error) {
      // An earlier try may have got through, and somebody may have built on it.
      const tip = await this.fetchCommit(ref).catch(() => from);
      if (tip === from) throw error;
      return tip !== undefined && this.git.contains(tip, to);
    }
  }

  /** Downloads the files that a partial clone lacks for a commit's history. */
  async fillPartialClone(sha: string): Promise<void> {
    if ((await this.git.ask(["config", "--type=bool", "remote.origin.promisor"])) !== "true") return;
    const objects = await this.git.run(["rev-list", "--objects", "--no-object-names", "--missing=print", sha]);
    const missing = objects.match(/(?<=^\?)[0-9a-f]+$/gm) ?? [];
    if (missing.length === 0) return;
    const git = this.git.with({}, ["fetch.negotiationAlgorithm=noop"]);
    await git.run(
      ["fetch", "--progress", "--no-tags", "--no-write-fetch-head", "--no-filter", "--stdin", "origin"],
      missing.join("\n"),
    );
  }

  async fetchLfs(sha: string): Promise<void> {
    await this.reach(["lfs", "fetch", "--include=", "--exclude=", "origin", sha]);
  }

  /** Asks to push and sends nothing. */
  async checkPush(sha: string, branch: string, withoutPushing: string): Promise<void> {
    try {
      await this.git.run(["push", "--dry-run", ...PLAIN_PUSH, "origin", `${sha}:refs/heads/${branch}`]);
    } catch (error) {
      // The branch has moved, which origin tells only to those who may push.
      if (/\[rejected\]/.test(messageOf(error))) return;
      throw new InputError(
        `Cannot push to origin: ${messageOf(error)}. Use a token or key with write access, or pass ${withoutPushing}.`,
      );
    }
  }

  /** Never forced. Pushing what origin already has succeeds, so a push whose reply was lost is safe to repeat. */
  async push(sha: string, branch: string, { lfs }: { lfs: boolean }): Promise<void> {
    if (lfs) await this.pushLfs(sha);
    await this.git.run(["push", "--progress", ...PLAIN_PUSH, "origin", `${sha}:refs/heads/${branch}`]);
  }

  private async pushLfs(sha: string): Promise<void> {
    await this.git.with({}, ["lfs.locksverify=false"]).run(["lfs", "push", "origin", sha]);
  }

  private async reach(args: string[]): Promise<string> {
    try {
      // Another run, or the operator, may be fetching into the same checkout.
      return await pRetry(() => this.git.run(args), {
        retries: 8,
        minTimeout: 100,
        maxTimeout: 2000,
        randomize: true,
        shouldRetry: (error) =>
          /cannot lock|\.lock'|unable to update local ref|shallow file has changed|incorrect old value/.test(
            error.message,
          ),
      });
    } catch (error) {
      throw new UnreachableError(
        `Cannot fetch from origin: ${messageOf(error)}. Check that "git fetch origin" works without a prompt, and the forge's token.`,
      );
    }
  }
}

export const PLAIN_PUSH = ["--no-verify", "--no-follow-tags", "--no-recurse-submodules"];
