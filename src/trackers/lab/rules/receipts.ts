import {
  findLastAdded,
  findLastReadied,
  findRefusal,
  GRACE_MS,
  getOwner,
  getState,
  isBareReceipt,
  isReceipt,
  type LabComment,
  NotYoursError,
  type Thread,
} from "./thread.js";

// Decides who holds a claim. A receipt is a `[CLAIM]` comment. Gitea has no compare-and-swap, but all hosts see an
// issue's events in the same order, so they reach the same answer by applying this rule to them.

interface ClaimRace {
  /** The winning receipt. It is final once the issue is claimed. Until then, only its writer may change the labels. */
  holder: LabComment | undefined;
  /** Every receipt since the issue became ready for its owner, including the holder's. */
  receipts: LabComment[];
  /** The id of the event that added `state:claimed`. Infinity if the issue is not claimed. */
  claimedAtId: number;
}

/**
 * The first receipt wins, unless another was posted at least a grace period later and before the label changed. Only
 * events before that change count, so a slow host loses to the one that replaced it, and the two never both win.
 */
export function findClaimRace(thread: Thread): ClaimRace {
  const openedAt = findLastReadied(thread)?.id ?? 0;
  const claimed = getState(thread) === "claimed";
  const claimedAtId = claimed ? Math.max(openedAt, findLastAdded(thread, /^state:claimed$/)?.id ?? 0) : Infinity;
  const since = thread.comments.filter(({ id }) => id > openedAt);
  // Label events can be missing, so a receipt that is followed by work is taken to belong to an earlier claim. The
  // exception is the last receipt before `state:claimed` was added.
  const lastReceipt = claimed ? since.findLast((comment) => comment.id < claimedAtId && isReceipt(comment)) : undefined;
  const until = lastReceipt?.id ?? claimedAtId;
  const spentAt = since.findLast(({ id, forms }) => id < until && forms.some(({ tag }) => tag !== "CLAIM"))?.id ?? 0;
  const receipts = since.filter(
    ({ id, forms }) =>
      id > spentAt && forms.some(({ tag, agent }) => tag === "CLAIM" && (agent === null || agent === getOwner(thread))),
  );
  let holder = receipts[0];
  for (const next of receipts) {
    if (holder && next.id < claimedAtId && next.at - holder.at >= GRACE_MS) holder = next;
  }
  return { holder, receipts, claimedAtId };
}

export function findClaimHolder(thread: Thread): LabComment | undefined {
  return thread.open && getState(thread) === "claimed" ? findClaimRace(thread).holder : undefined;
}

/** An error unless the agent holds the claim, under `receipt` if one is given. */
export function findClaimRefusal(thread: Thread, agent: string, receipt: number | undefined): Error | undefined {
  const refusal = findRefusal(thread, agent, ["claimed"]);
  if (refusal) return refusal;
  if (receipt === undefined || findClaimHolder(thread)?.id === receipt) return undefined;
  return new NotYoursError(`#${thread.number} is claimed under another receipt than ${receipt}.`);
}

/**
 * The ids of the receipts to delete, latest first, because in that order no deletion changes the holder. A receipt that
 * has other text as well is kept.
 */
export function listSpareReceipts(receipts: readonly LabComment[], kept: number | undefined): number[] {
  return receipts
    .filter((receipt) => receipt.id !== kept && isBareReceipt(receipt))
    .map(({ id }) => id)
    .reverse();
}

/** The receipts of hosts that lost the race and were interrupted before they could delete them. */
export function findStrayReceipts(thread: Thread): number[] {
  const holder = findClaimHolder(thread);
  if (!holder) return [];
  const workAt = thread.comments.find(
    ({ id, forms }) => id > holder.id && forms.some(({ tag }) => tag !== "CLAIM"),
  )?.id;
  const { receipts, claimedAtId } = findClaimRace(thread);
  // A recent receipt that was posted after the label changed may belong to a recovery in progress.
  const isStray = ({ id, at }: LabComment) =>
    id < claimedAtId || (id < (workAt ?? Infinity) && thread.now - at >= 10 * GRACE_MS);
  return listSpareReceipts(receipts.filter(isStray), holder.id);
}

/** The time since the last form or change of labels, in milliseconds. */
export function getSilenceMs({ comments, labellings, now, createdAt }: Thread): number {
  const last = [comments.findLast(({ forms }) => forms.length > 0)?.at, labellings.at(-1)?.at];
  return now - Math.max(Date.parse(createdAt), ...last.map((at) => at ?? 0));
}
