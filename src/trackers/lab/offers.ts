import type { ForgeHttp } from "../../forges/http.js";
import type { Environment } from "../../lib/environment.js";
import { makeLabTaskId } from "../../run/rules/identity.js";
import { isUpdatedAfter } from "../rules/sightings.js";
import type { Offer, Queue } from "../tracker.js";
import type { LabQueue } from "./labeled-repo.js";
import { openCheckoutQueue } from "./open.js";
import { listIssuesInState, listReadyIssues, readOrSkip } from "./queue.js";
import { LAB_ROUTE } from "./rules/assignment.js";
import { HUMAN_GATE, STATES } from "./rules/labels.js";
import { findLastReadied, findRefusal } from "./rules/thread.js";

const MAX_OFFERS = 50;
const PRIORITY = { P0: "highest", P1: "high", P2: "medium" };

interface Watched {
  project: string;
  repo: string;
  agent: string;
  notify(message: string): void;
}

/** Throws unless the daemon has the labels and permissions to finish an issue, so that no paid run finds that out. */
export async function checkQueue(queue: LabQueue, agent: string): Promise<void> {
  await queue.requireAgent(agent);
  await queue.repo.requireWriter();
  await queue.repo.findLabels([...STATES.map((state) => `state:${state}`), HUMAN_GATE]);
}

/** The issues that are ready for the daemon, as a lab agent. */
export function createLabOffers({ project, repo, agent, notify }: Watched, env: Environment, http: ForgeHttp): Queue {
  /** The update time of each issue that is not ready, as of when it was last checked for an interrupted move. */
  let inspected = new Map<number, string>();
  async function withQueue<T>(work: (queue: LabQueue) => Promise<T>): Promise<T> {
    const queue = await openCheckoutQueue(repo, env, { http, notify });
    return queue.repo.explaining(() => work(queue));
  }

  async function repairIssues(queue: LabQueue): Promise<void> {
    const issues = (
      await Promise.all(["claimed", "review", "blocked"].map((state) => listIssuesInState(queue.repo, state)))
    ).flat();
    for (const { number, updatedAt } of issues)
      if (inspected.get(number) !== updatedAt) await readOrSkip(queue, number);
    // Gitea's times are to the second, so an issue that has just changed can change again without a new update time.
    const unchanged = issues.filter(({ updatedAt }) => Math.abs(Date.now() - Date.parse(updatedAt)) > 5000);
    inspected = new Map(unchanged.map(({ number, updatedAt }) => [number, updatedAt]));
  }

  return {
    name: `the lab queue of ${project}`,
    isRateLimited: true,

    offers: () =>
      withQueue(async (queue) => {
        await checkQueue(queue, agent);
        await repairIssues(queue);
        const offers: Offer[] = [];
        for await (const { number, url, title, priority, createdAt } of listReadyIssues(queue, agent)) {
          offers.push({
            taskId: makeLabTaskId(queue.repo.ref, number, agent),
            tracker: { kind: "lab", number, url, agent },
            title,
            project,
            route: LAB_ROUTE,
            priority: priority && PRIORITY[priority],
            arrivedAt: createdAt,
          });
          if (offers.length >= MAX_OFFERS) break;
        }
        return offers;
      }),

    findObjection: ({ tracker }) =>
      withQueue(async (queue) => {
        if (tracker.kind !== "lab") return "it is not a lab issue";
        const thread = await queue.readRepaired(tracker.number);
        // An issue template can add labels in the name of any author, so check who added them.
        const by = findLastReadied(thread)?.by ?? thread.author;
        const refusal = findRefusal(thread, agent, ["ready"])?.message;
        if (refusal) return refusal;
        if (!(await queue.repo.canWrite(by))) return "it was not made ready by someone with write access";
        if (await queue.repo.canWrite(thread.author)) return undefined;
        const byWriters = [...thread.labellings, ...thread.comments.filter(({ trusted }) => trusted)];
        const times = byWriters.map(({ at }) => at);
        return isUpdatedAfter(thread.updatedAt, times)
          ? "its text may have changed since it was made ready"
          : undefined;
      }),
  };
}
