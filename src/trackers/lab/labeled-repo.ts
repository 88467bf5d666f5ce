import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../../lib/errors.js";
import type { LabRepo } from "./repo.js";
import { agentNamed, listLabelValues, toLabelKey } from "./rules/labels.js";
import { isReplacedBy, labelsWritten, type Move, TO_BLOCKED, unfinishedIn } from "./rules/moves.js";
import { renderBody, requeueAdvice, strikeOut } from "./rules/posts.js";
import { strayReceipts } from "./rules/receipts.js";
import { GRACE_MS, getLastId, getOwner, type Thread } from "./rules/thread.js";

export const PAUSE_MS = 200;

/** Reads issues and moves them between states. Every read first finishes a move that somebody left half made. */
export class LabQueue {
  constructor(
    readonly repo: LabRepo,
    readonly notify: (message: string) => void = () => {},
  ) {}

  async agents(): Promise<string[]> {
    return listLabelValues("agent", (await this.repo.read()).labels);
  }

  /** The name as its label spells it. */
  async requireAgent(given: string): Promise<string> {
    const [name, { labels }] = [agentNamed(given), await this.repo.read()];
    const label = labels.find((each) => toLabelKey(each.name) === `agent:${name}`);
    if (label) return label.name.trim().slice(-name.length);
    const known = await this.agents();
    throw new InputError(
      `${name} is not a known agent: ${this.repo.name} has no label agent:${name}. ${known.length > 0 ? `It knows ${known.join(", ")}. ` : ""}` +
        `To add one: story-develop lab init --repo ${this.repo.name} --agent ${name}`,
    );
  }

  /** As it is, mended or not. */
  async look(number: number): Promise<Thread> {
    const thread = await this.repo.thread(number);
    if (!thread) throw new InputError(`${this.repo.name} has no issue #${number}.`);
    return thread;
  }

  async settled(number: number): Promise<Thread> {
    return this.settle(await this.look(number));
  }

  async settle(first: Thread): Promise<Thread> {
    const { number } = first;
    const { archived, permissions } = (await this.repo.read()).about;
    if (archived || !permissions.push) return first;
    let thread = first;
    for (const until = Date.now() + 2 * GRACE_MS; ; thread = await this.look(number)) {
      const unfinished = unfinishedIn(thread, await this.agents());
      if (!unfinished) break;
      // Its writer may be about to finish it.
      if (thread.now - unfinished.since < GRACE_MS && Date.now() < until) await sleep(PAUSE_MS);
      else {
        thread = await ("move" in unfinished ? this.move(thread, unfinished.move) : this.strikeOut(thread));
        this.notify(`#${number} was left halfway to state:${thread.states.join()}, and has been moved there.`);
        break;
      }
    }
    const strays = strayReceipts(thread);
    await this.repo.deleteComments(strays);
    return { ...thread, comments: thread.comments.filter(({ id }) => !strays.includes(id)) };
  }

  /** Throws unless the repository has every label that the move writes. */
  async checkMove(move: Move): Promise<void> {
    await this.repo.labelsNamed(labelsWritten(move));
  }

  /** One request, so that no reader sees two owners, two states or none. */
  async move(thread: Thread, move: Move): Promise<Thread> {
    const { number } = thread;
    const kept = thread.labels.filter((label) => !isReplacedBy(move, label));
    await this.repo.setLabels("PUT", number, [...kept, ...(await this.repo.labelsNamed(labelsWritten(move)))]);
    const after = await this.look(number);
    // That request also took off whatever was put on since the thread was read, a human's gate perhaps.
    const since = after.labellings.filter(({ id }) => id > getLastId(thread));
    const lost = since.flatMap(({ added, label }) =>
      added && !/^(?:state|agent):/.test(toLabelKey(label.name)) && !after.labels.some(({ id }) => id === label.id)
        ? label
        : [],
    );
    if (lost.length === 0) return after;
    await this.repo.setLabels("POST", number, lost);
    return this.look(number);
  }

  advice(thread: Thread): string {
    return requeueAdvice(this.repo.name, thread.number, getOwner(thread) ?? "AGENT");
  }

  /** Any host may be the one to see the third failure, and of several the first comment stays. */
  async strikeOut(thread: Thread): Promise<Thread> {
    await this.checkMove(TO_BLOCKED);
    const own = await this.repo.comment(thread.number, renderBody(strikeOut(this.advice(thread))));
    const after = await this.move(thread, TO_BLOCKED);
    const first = after.comments.find(({ id, forms }) => id > getLastId(thread) && forms[0]?.tag === "BLOCKED");
    if (first && first.id !== own) await this.repo.deleteComments([own]);
    return after;
  }
}
