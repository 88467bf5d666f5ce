import { setTimeout as sleep } from "node:timers/promises";
import { plural } from "../../lib/text.js";
import { type LabBoard, PAUSE_MS } from "./labeled-repo.js";
import { STATES, valuesOf } from "./rules/labels.js";
import { isBeingMended } from "./rules/moves.js";
import { contestOf, holderOf, quietFor, spareReceipts } from "./rules/receipts.js";
import { GRACE_MS, lastIdOf, NotYoursError, refusalOf, stateOf, type Thread } from "./rules/thread.js";

export interface ClaimOptions {
  /** Takes over a claim whose thread has been silent for this many minutes. */
  recoverAfter?: number | undefined;
  /** Called with the receipt's id before the labels change. A host that keeps it knows its own claim after a crash. */
  remember?(receipt: number): Promise<void>;
}

export interface Claimed {
  thread: Thread;
  receipt: number;
}

const TO_CLAIMED = { state: "claimed" } as const;

/** Claims an issue, or throws a `NotYoursError`. `domain/lab/receipts.ts` has the rule that picks one winner. */
export async function claim(
  board: LabBoard,
  number: number,
  name: string,
  options: ClaimOptions = {},
): Promise<Claimed> {
  const { repo } = board;
  const [first, spelled] = await Promise.all([board.look(number), board.requireAgent(name)]);
  await Promise.all([repo.requireWriter(), board.checkMove(TO_CLAIMED)]);
  const agent = spelled.toLowerCase();
  const post = async () => {
    const receipt = await repo.comment(number, `[CLAIM] agent=${spelled}`);
    await options.remember?.(receipt);
    return receipt;
  };

  let thread = await board.settle(first);
  if (options.recoverAfter !== undefined && !refusalOf(thread, agent, ["claimed"]))
    return recover(board, thread, options.recoverAfter, post);
  for (const until = Date.now() + 4 * GRACE_MS; ; thread = await board.look(number)) {
    const refusal = refusalToClaim(thread, agent);
    if (refusal) throw refusal;
    const { holder } = contestOf(thread);
    const isBusy = (holder && thread.now - holder.at < GRACE_MS) || isBeingMended(thread);
    if (!isBusy || Date.now() > until) break;
    await sleep(PAUSE_MS);
  }

  const displaces = contestOf(thread).holder !== undefined;
  const receipt = await post();
  thread = await board.look(number);
  // Only a holder changes the labels. If none came before this one, it was a tool that keeps no such rule, and it has won.
  const refusal = refusalToClaim(thread, agent);
  const mayHold = !refusal || (displaces && holderOf(thread)?.id === receipt);
  const leader = contestOf(thread).holder?.id ?? 0;
  if (!mayHold || leader !== receipt) {
    // One that has been displaced is for the winner to delete, after those that came between.
    if (leader <= receipt) await repo.deleteComments([receipt]);
    throw refusal ?? lost(number);
  }
  if (!refusal) thread = await board.move(thread, TO_CLAIMED);
  if (!holderOf(thread)) await undo(board, thread, receipt);
  const holder = holderOf(thread)?.id;
  const spare = holder ? spareReceipts(contestOf(thread).receipts, holder) : [receipt];
  if (holder !== receipt) {
    await repo.deleteComments(spare);
    throw lost(number);
  }
  // The claim stands whether or not they go, and the next call looks again.
  await repo.deleteComments(spare).catch(() => {});
  return { thread, receipt };
}

/** A change of labels that was held up for long can land after the issue has moved on. */
async function undo(board: LabBoard, thread: Thread, receipt: number): Promise<void> {
  const removed = (prefix: string) =>
    thread.labellings
      .flatMap(({ id, added, label }) => (id > receipt && !added ? valuesOf(prefix, [label]) : []))
      .at(-1);
  const state = STATES.find((each) => each === removed("state"));
  if (state && stateOf(thread) === "claimed") await board.move(thread, { state, owner: removed("agent") });
}

function lost(number: number): Error {
  return new NotYoursError(`Another host has just claimed #${number}.`);
}

function refusalToClaim(thread: Thread, agent: string): Error | undefined {
  if (refusalOf(thread, agent, ["claimed"])) return refusalOf(thread, agent, ["ready"]);
  const holder = holderOf(thread);
  const when = holder ? `, by ${holder.by} at ${new Date(holder.at).toISOString().replace(".000", "")}` : "";
  return new NotYoursError(`#${thread.number} is claimed already${when}. If that host is dead, add --recover.`);
}

/** The first receipt after the silence wins, and the old one goes, which tells its host if that is alive after all. */
async function recover(
  board: LabBoard,
  before: Thread,
  minutes: number,
  post: () => Promise<number>,
): Promise<Claimed> {
  const { number, gated } = before;
  const quiet = quietFor(before);
  if (gated) throw new NotYoursError(`#${number} has human-gate, and waits for a human.`);
  // Even a forced recovery leaves alone one that has only just won.
  if (quiet < Math.max(GRACE_MS, holderOf(before) ? minutes * 60_000 : 0))
    throw new NotYoursError(
      quiet < GRACE_MS
        ? `#${number} was active a moment ago, so its host is alive.`
        : `#${number} has been silent for ${plural(Math.floor(quiet / 60_000), "minute")}, and its host may be at work. If you know that it is dead, add --silent-for 0.`,
    );
  const receipt = await post();
  const thread = await board.look(number);
  const { receipts } = contestOf(thread);
  if (stateOf(thread) !== "claimed" || receipts.find(({ id }) => id > lastIdOf(before))?.id !== receipt) {
    await board.repo.deleteComments([receipt]);
    throw lost(number);
  }
  const spare = spareReceipts(receipts, receipt);
  // Quoted, one that says more is no longer a receipt, and its words are kept.
  for (const { id, body } of receipts.filter(({ id }) => id < receipt && !spare.includes(id)))
    await board.repo.editComment(id, body.replace(/^/gm, "> "));
  await board.repo.deleteComments(spare);
  return { thread: await board.look(number), receipt };
}
