import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../../lib/errors.js";
import type { LabRepo } from "./repo.js";
import { listLabelValues, parseAgentName, toLabelKey } from "./rules/labels.js";
import { findUnfinishedMove, isReplacedBy, listMoveLabels, type Move, TO_BLOCKED } from "./rules/moves.js";
import { buildRepeatedFailurePost, describeRequeue, renderBody } from "./rules/posts.js";
import { findStrayReceipts } from "./rules/receipts.js";
import { GRACE_MS, getLastId, getOwner, type Thread } from "./rules/thread.js";

export const PAUSE_MS = 200;

/** Reads issues and moves them between states. It also finishes a move whose writer was interrupted. */
export class LabQueue {
  constructor(
    readonly repo: LabRepo,
    readonly notify: (message: string) => void = () => {},
  ) {}

  async listAgents(): Promise<string[]> {
    return listLabelValues("agent", (await this.repo.read()).labels);
  }

  /** Returns an agent's name as its label spells it. Throws if it has no label. */
  async requireAgent(given: string): Promise<string> {
    const name = parseAgentName(given);
    const { labels } = await this.repo.read();
    const label = labels.find((each) => toLabelKey(each.name) === `agent:${name}`);
    if (label) return label.name.trim().slice(-name.length);
    const known = await this.listAgents();
    throw new InputError(
      `${name} is not a known agent: ${this.repo.name} has no label agent:${name}. ${known.length > 0 ? `It knows ${known.join(", ")}. ` : ""}` +
        `To add one: story-develop lab init --repo ${this.repo.name} --agent ${name}`,
    );
  }

  /** Reads an issue as it is, without repairing it. */
  async read(number: number): Promise<Thread> {
    const thread = await this.repo.readThread(number);
    if (!thread) throw new InputError(`${this.repo.name} has no issue #${number}.`);
    return thread;
  }

  /** Reads an issue and repairs it. */
  async readRepaired(number: number): Promise<Thread> {
    return this.repair(await this.read(number));
  }

  /** Finishes an interrupted move, and deletes the receipts that lost claims have left behind. */
  async repair(first: Thread): Promise<Thread> {
    const { number } = first;
    const { archived, permissions } = (await this.repo.read()).about;
    if (archived || !permissions.push) return first;
    let thread = first;
    const until = Date.now() + 2 * GRACE_MS;
    let unfinished = findUnfinishedMove(thread, await this.listAgents());
    // The move's writer may be about to finish it.
    while (unfinished && thread.now - unfinished.since < GRACE_MS && Date.now() < until) {
      await sleep(PAUSE_MS);
      thread = await this.read(number);
      unfinished = findUnfinishedMove(thread, await this.listAgents());
    }
    if (unfinished) {
      thread = await ("move" in unfinished ? this.move(thread, unfinished.move) : this.blockAfterFailures(thread));
      this.notify(`#${number} was left halfway to state:${thread.states.join()}, and has been moved there.`);
    }
    const strays = findStrayReceipts(thread);
    await this.repo.deleteComments(strays);
    return { ...thread, comments: thread.comments.filter(({ id }) => !strays.includes(id)) };
  }

  /** Throws unless the repository has every label that the move writes. */
  async checkMove(move: Move): Promise<void> {
    await this.repo.findLabels(listMoveLabels(move));
  }

  /** Replaces the labels in one request, so that no reader sees two owners, two states or none. */
  async move(thread: Thread, move: Move): Promise<Thread> {
    const { number } = thread;
    const kept = thread.labels.filter((label) => !isReplacedBy(move, label));
    await this.repo.setLabels("PUT", number, [...kept, ...(await this.repo.findLabels(listMoveLabels(move)))]);
    const after = await this.read(number);
    // That request also removed any label that was added since the thread was read, such as a human's gate. Restore
    // those.
    const since = after.labellings.filter(({ id }) => id > getLastId(thread));
    const lost = since.flatMap(({ added, label }) =>
      added && !/^(?:state|agent):/.test(toLabelKey(label.name)) && !after.labels.some(({ id }) => id === label.id)
        ? label
        : [],
    );
    if (lost.length === 0) return after;
    await this.repo.setLabels("POST", number, lost);
    return this.read(number);
  }

  getRequeueAdvice(thread: Thread): string {
    return describeRequeue(this.repo.name, thread.number, getOwner(thread) ?? "AGENT");
  }

  /** Blocks an issue after its third failure. Several hosts may do so at once, and only the first comment is kept. */
  async blockAfterFailures(thread: Thread): Promise<Thread> {
    await this.checkMove(TO_BLOCKED);
    const own = await this.repo.comment(
      thread.number,
      renderBody(buildRepeatedFailurePost(this.getRequeueAdvice(thread))),
    );
    const after = await this.move(thread, TO_BLOCKED);
    const first = after.comments.find(({ id, forms }) => id > getLastId(thread) && forms[0]?.tag === "BLOCKED");
    if (first && first.id !== own) await this.repo.deleteComments([own]);
    return after;
  }
}
