import { InputError } from "../../lib/errors.js";
import type { LabQueue } from "./labeled-repo.js";
import type { LabRepo } from "./repo.js";
import { PRIORITIES, toLabelKey } from "./rules/labels.js";
import { findLabelConflict, isReadyFor, type LabIssue, type Thread } from "./rules/thread.js";

/** How many claimed issues `next` reads in full to find an interrupted move. */
const MAX_REPAIRED = 10;
const PAGES_AT_ONCE = 5;

/** The issues whose labels make them an agent's to claim: by priority, those with none last, then oldest first. */
export async function* listReadyIssues({ repo, notify }: LabQueue, agent: string): AsyncIterable<LabIssue> {
  const wanted = [`agent:${agent}`, "state:ready"];
  const all = await repo.listIssues(wanted, 1);
  const { labels } = await repo.read();
  const seen = new Set<number>();
  for (const priority of [...PRIORITIES, null]) {
    if (seen.size >= all.total) return;
    const label = `priority:${priority}`;
    if (priority && !labels.some(({ name }) => toLabelKey(name) === toLabelKey(label))) continue;
    // Gitea lists the newest first, so a long queue is read backwards for each priority, and only as far as needed.
    const filter = priority && all.pages > 1 ? [...wanted, label] : wanted;
    for await (const issue of listOldestFirst(
      repo,
      filter,
      filter === wanted ? all : await repo.listIssues(filter, 1),
    )) {
      if (issue.priority !== priority || !issue.owners.includes(agent) || !issue.states.includes("ready")) continue;
      seen.add(issue.number);
      const conflict = findLabelConflict(issue);
      if (conflict) notify(conflict);
      else if (isReadyFor(issue, agent)) yield issue;
    }
  }
}

async function* listOldestFirst(
  repo: LabRepo,
  filter: string[],
  first: Awaited<ReturnType<LabRepo["listIssues"]>>,
): AsyncIterable<LabIssue> {
  const byAge = (a: LabIssue, b: LabIssue) => Date.parse(a.createdAt) - Date.parse(b.createdAt) || a.number - b.number;
  // The last page is nearly always enough. The pages before it are fetched several at a time.
  for (let page = first.pages, count = 1; page > 1; page -= count, count = PAGES_AT_ONCE) {
    const numbers = Array.from({ length: Math.min(count, page - 1) }, (_, index) => page - index);
    for (const { issues } of await Promise.all(numbers.map((each) => repo.listIssues(filter, each))))
      yield* issues.sort(byAge);
  }
  yield* first.issues.toSorted(byAge);
}

/** The open issues in a state, most recently updated first. */
export async function listIssuesInState(repo: LabRepo, state: string): Promise<LabIssue[]> {
  const { issues } = await repo.listIssues([`state:${state}`], 1);
  return issues
    .filter(({ states }) => states.includes(state))
    .sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt));
}

/**
 * Reads and repairs an issue. If it is gone or cannot be repaired, it is reported and skipped, so the queue goes on.
 */
export async function readOrSkip(queue: LabQueue, number: number): Promise<Thread | undefined> {
  return queue.readRepaired(number).catch((error: unknown) => {
    if (!(error instanceof InputError)) throw error;
    queue.notify(`#${number} is passed over: ${error.message}`);
    return undefined;
  });
}

export async function findNextIssue(queue: LabQueue, name: string): Promise<Thread | undefined> {
  const agent = (await queue.requireAgent(name)).toLowerCase();
  // An interrupted handoff is still labelled as its sender's, so claimed issues are repaired first.
  const claimed = (await listIssuesInState(queue.repo, "claimed")).slice(0, MAX_REPAIRED);
  await Promise.all(claimed.map(({ number }) => readOrSkip(queue, number)));
  for await (const { number } of listReadyIssues(queue, agent)) {
    const thread = await readOrSkip(queue, number);
    if (thread && isReadyFor(thread, agent)) return thread;
  }
  return undefined;
}
