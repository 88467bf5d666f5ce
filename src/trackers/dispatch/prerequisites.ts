import { LRUCache } from "lru-cache";
import { isIssueInRepo } from "../../forges/detect.js";
import type { ForgeHttp } from "../../forges/http.js";
import { reachForge } from "../../forges/remote.js";
import { Checkout } from "../../git/checkout.js";
import type { Environment } from "../../lib/environment.js";
import { isLastingInputError } from "../../lib/errors.js";
import type { StoryRequest } from "../../run/rules/plan.js";
import { parseIssueUrl } from "../issues/rules/ref.js";
import type { SyncState } from "../rules/sync-state.js";
import type { Blocker, Offer, Queue } from "../tracker.js";

export type Ready = Offer & { queue: Queue };
export type Dependencies = Pick<StoryRequest, "dependsOn" | "needsTrunk">;

const MAX_CACHED = 10_000;
/** The links of a story that a cap keeps waiting are read again after this many polls. */
const POLLS_BETWEEN_READS = 5;

/** The stories of a checkout whose PRs are open, and which other stories can therefore be stacked on. */
export function listDelivered(syncStates: readonly SyncState[], repo: string): Set<string> {
  const delivered = syncStates.filter((each) => each.state === "delivered" && each.repo === repo);
  return new Set(delivered.map(({ taskId }) => taskId));
}

/** Looks at what a ready story depends on, and at whether somebody else has done it already. */
export class Prerequisites {
  private readonly blockers: LRUCache<string, Blocker[]>;
  private readonly duplicates: LRUCache<string, string>;

  constructor(
    private readonly env: Environment,
    private readonly http: ForgeHttp,
    pollMs: number,
  ) {
    const ttl = Math.ceil(pollMs);
    this.blockers = new LRUCache({ max: MAX_CACHED, ttl: POLLS_BETWEEN_READS * ttl });
    this.duplicates = new LRUCache({ max: MAX_CACHED, ttl });
  }

  /** Whether a story would be stacked on one of these. It may go by links that were read some polls ago. */
  async isStackedOn(offer: Ready, delivered: ReadonlySet<string>): Promise<boolean> {
    if (delivered.size === 0) return false;
    if (offer.waitsFor) return offer.waitsFor.some((taskId) => delivered.has(taskId));
    const blockers = this.blockers.get(offer.taskId) ?? (await this.readBlockers(offer));
    return blockers.some(({ taskId }) => taskId !== null && delivered.has(taskId));
  }

  /** What a story is to be stacked on or, as text, what it has to wait for. */
  async readDependencies(offer: Ready, delivered: ReadonlySet<string>): Promise<Dependencies | string> {
    const blockers = await this.readBlockers(offer);
    const open = blockers.filter(({ isOpen }) => isOpen);
    const awaited = open.filter(({ taskId }) => taskId === null || !delivered.has(taskId));
    if (awaited.length > 0) return `it waits for ${awaited.map(({ name }) => name).join(", ")}`;
    const dependsOn = [...new Set(open.flatMap(({ taskId }) => taskId ?? []))];
    return { dependsOn, needsTrunk: dependsOn.length > 0 && blockers.some(({ taskId, isOpen }) => taskId && !isOpen) };
  }

  /** The address of an open or merged PR that closes the story's issue. */
  async findDuplicate({ taskId, issueUrl }: Ready, repo: string): Promise<string | undefined> {
    const issue = issueUrl === undefined ? undefined : parseIssueUrl(issueUrl);
    if (!issue || this.duplicates.has(taskId)) return this.duplicates.get(taskId);
    const { env, http } = this;
    const reached = await reachForge(new Checkout(repo, env), env, { http, url: issue.url }).catch((error: unknown) => {
      // A task may name an issue although its checkout has no forge.
      if (!isLastingInputError(error)) throw error;
    });
    if (!reached || !isIssueInRepo(issue, reached.ref)) return undefined;
    const found = (await reached.forge.closingPullRequests(issue.number)).find(({ state }) => state !== "closed");
    if (found) this.duplicates.set(taskId, found.url);
    return found?.url;
  }

  private async readBlockers(offer: Ready): Promise<Blocker[]> {
    const blockers = (await offer.queue.listBlockers?.(offer)) ?? [];
    this.blockers.set(offer.taskId, blockers);
    return blockers;
  }
}
