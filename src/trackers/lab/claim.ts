import { setTimeout as sleep } from "node:timers/promises";
import { plural } from "../../lib/text.js";
import { type LabQueue, PAUSE_MS } from "./labeled-repo.js";
import { listLabelValues, STATES } from "./rules/labels.js";
import { isBeingRepaired } from "./rules/moves.js";
import { findClaimHolder, findClaimRace, getSilenceMs, listSpareReceipts } from "./rules/receipts.js";
import { findRefusal, GRACE_MS, getLastId, getState, NotYoursError, type Thread } from "./rules/thread.js";

interface ClaimOptions {
  /** Takes over a claim whose thread has been silent for this many minutes. */
  recoverAfter?: number | undefined;
  /** Called with the receipt's id before the labels change. A host that saves it recognises its claim after a crash. */
  remember?(receipt: number): Promise<void>;
}

interface Claimed {
  thread: Thread;
  receipt: number;
}

const TO_CLAIMED = { state: "claimed" } as const;

/** Claims an issue, or throws a `NotYoursError`. `rules/receipts.ts` has the rule that picks one winner. */
export async function claim(
  queue: LabQueue,
  number: number,
  name: string,
  options: ClaimOptions = {},
): Promise<Claimed> {
  const { repo } = queue;
  const [first, spelled] = await Promise.all([queue.read(number), queue.requireAgent(name)]);
  await Promise.all([repo.requireWriter(), queue.checkMove(TO_CLAIMED)]);
  const agent = spelled.toLowerCase();
  const post = async () => {
    const receipt = await repo.comment(number, `[CLAIM] agent=${spelled}`);
    await options.remember?.(receipt);
    return receipt;
  };

  let thread = await queue.repair(first);
  if (options.recoverAfter !== undefined && !findRefusal(thread, agent, ["claimed"]))
    return recover(queue, thread, options.recoverAfter, post);
  // Wait a little for another host that is in the middle of claiming or repairing the issue.
  const until = Date.now() + 4 * GRACE_MS;
  while (true) {
    const refusal = findReasonNotToClaim(thread, agent);
    if (refusal) throw refusal;
    const { holder } = findClaimRace(thread);
    const isBusy = (holder && thread.now - holder.at < GRACE_MS) || isBeingRepaired(thread);
    if (!isBusy || Date.now() > until) break;
    await sleep(PAUSE_MS);
    thread = await queue.read(number);
  }

  const displaces = findClaimRace(thread).holder !== undefined;
  const receipt = await post();
  thread = await queue.read(number);
  // Only a holder changes the labels. If they changed although no receipt came before ours, a tool that does not follow
  // this rule has claimed the issue, and it wins.
  const refusal = findReasonNotToClaim(thread, agent);
  const mayHold = !refusal || (displaces && findClaimHolder(thread)?.id === receipt);
  const leader = findClaimRace(thread).holder?.id ?? 0;
  if (!mayHold || leader !== receipt) {
    // If a later receipt has displaced ours, the winner deletes ours, after the ones in between.
    if (leader <= receipt) await repo.deleteComments([receipt]);
    throw refusal ?? buildLostRaceError(number);
  }
  if (!refusal) thread = await queue.move(thread, TO_CLAIMED);
  if (!findClaimHolder(thread)) await undoLateMove(queue, thread, receipt);
  const holder = findClaimHolder(thread)?.id;
  const spare = holder ? listSpareReceipts(findClaimRace(thread).receipts, holder) : [receipt];
  if (holder !== receipt) {
    await repo.deleteComments(spare);
    throw buildLostRaceError(number);
  }
  // The claim holds even if the other receipts cannot be deleted. The next command tries again.
  await repo.deleteComments(spare).catch(() => {});
  return { thread, receipt };
}

/** Reverts our change of labels if it was delayed for so long that the issue had moved to another state. */
async function undoLateMove(queue: LabQueue, thread: Thread, receipt: number): Promise<void> {
  const removed = (prefix: string) =>
    thread.labellings
      .flatMap(({ id, added, label }) => (id > receipt && !added ? listLabelValues(prefix, [label]) : []))
      .at(-1);
  const state = STATES.find((each) => each === removed("state"));
  if (state && getState(thread) === "claimed") await queue.move(thread, { state, owner: removed("agent") });
}

function buildLostRaceError(number: number): Error {
  return new NotYoursError(`Another host has just claimed #${number}.`);
}

function findReasonNotToClaim(thread: Thread, agent: string): Error | undefined {
  if (findRefusal(thread, agent, ["claimed"])) return findRefusal(thread, agent, ["ready"]);
  const holder = findClaimHolder(thread);
  const when = holder ? `, by ${holder.by} at ${new Date(holder.at).toISOString().replace(".000", "")}` : "";
  return new NotYoursError(`#${thread.number} is claimed already${when}. If that host is dead, add --recover.`);
}

/**
 * Takes over a silent claim. The first new receipt wins. The old one is deleted, which tells its host, if that is still
 * alive, that it has lost the claim.
 */
async function recover(
  queue: LabQueue,
  before: Thread,
  minutes: number,
  post: () => Promise<number>,
): Promise<Claimed> {
  const { number, gated } = before;
  const quiet = getSilenceMs(before);
  if (gated) throw new NotYoursError(`#${number} has human-gate, and waits for a human.`);
  // Even a forced recovery does not take over a claim that was made a moment ago.
  if (quiet < Math.max(GRACE_MS, findClaimHolder(before) ? minutes * 60_000 : 0))
    throw new NotYoursError(
      quiet < GRACE_MS
        ? `#${number} was active a moment ago, so its host is alive.`
        : `#${number} has been silent for ${plural(Math.floor(quiet / 60_000), "minute")}, and its host may be at work. If you know that it is dead, add --silent-for 0.`,
    );
  const receipt = await post();
  const thread = await queue.read(number);
  const { receipts } = findClaimRace(thread);
  if (getState(thread) !== "claimed" || receipts.find(({ id }) => id > getLastId(before))?.id !== receipt) {
    await queue.repo.deleteComments([receipt]);
    throw buildLostRaceError(number);
  }
  const spare = listSpareReceipts(receipts, receipt);
  // An old receipt that has other text is quoted rather than deleted. That keeps the text, and it stops being a
  // receipt.
  for (const { id, body } of receipts.filter(({ id }) => id < receipt && !spare.includes(id)))
    await queue.repo.editComment(id, body.replace(/^/gm, "> "));
  await queue.repo.deleteComments(spare);
  return { thread: await queue.read(number), receipt };
}
