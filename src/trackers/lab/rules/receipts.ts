import { GRACE_MS, getOwner, getState, isReceipt, type LabComment, lastAdded, type Thread } from "./thread.js";

// Who holds a claim. Gitea has no compare-and-swap, but it has one order of events, and every host applies this rule to it.

export interface ClaimRace {
  /** Final once the issue is claimed. Before that, only this receipt's writer may change the labels. */
  holder: LabComment | undefined;
  /** Every receipt since the issue became its owner's to claim, the holder's included. */
  receipts: LabComment[];
  /** The id of the change to state:claimed. */
  sealedAt: number;
}

/**
 * The first receipt holds, unless a later one came a grace period after it and before the label changed. The answer is
 * fixed by what precedes that change, so a slow host loses to its successor and never wins beside it.
 */
export function findClaimRace(thread: Thread): ClaimRace {
  const openedAt = lastAdded(thread, /^(?:state:ready$|agent:)/)?.id ?? 0;
  const claimed = getState(thread) === "claimed";
  const sealedAt = claimed ? Math.max(openedAt, lastAdded(thread, /^state:claimed$/)?.id ?? 0) : Infinity;
  const since = thread.comments.filter(({ id }) => id > openedAt);
  // Work after a receipt shows it to be an earlier claim's, where label events are missing. The one before the label is not.
  const until = (claimed && since.findLast((comment) => comment.id < sealedAt && isReceipt(comment))?.id) || sealedAt;
  const spentAt = since.findLast(({ id, forms }) => id < until && forms.some(({ tag }) => tag !== "CLAIM"))?.id ?? 0;
  const receipts = since.filter(
    ({ id, forms }) =>
      id > spentAt && forms.some(({ tag, agent }) => tag === "CLAIM" && (agent === null || agent === getOwner(thread))),
  );
  const holder = receipts.reduce(
    (held, next) => (held && next.id < sealedAt && next.at - held.at >= GRACE_MS ? next : held),
    receipts[0],
  );
  return { holder, receipts, sealedAt };
}

export function findClaimHolder(thread: Thread): LabComment | undefined {
  return thread.open && getState(thread) === "claimed" ? findClaimRace(thread).holder : undefined;
}

/** The ids to delete, the latest first: in that order no deletion changes who holds. One that says more is kept. */
export function spareReceipts(receipts: readonly LabComment[], kept: number | undefined): number[] {
  const isBare = ({ body, forms }: LabComment) => forms.length === 1 && !body.trim().includes("\n");
  return receipts.flatMap((receipt) => (receipt.id !== kept && isBare(receipt) ? receipt.id : [])).reverse();
}

/** Those of racers who were cut off before they could withdraw. */
export function strayReceipts(thread: Thread): number[] {
  const holder = findClaimHolder(thread);
  if (!holder) return [];
  const workAt = thread.comments.find(
    ({ id, forms }) => id > holder.id && forms.some(({ tag }) => tag !== "CLAIM"),
  )?.id;
  const { receipts, sealedAt } = findClaimRace(thread);
  // A young one after the label may be a recovery in progress.
  const isStray = ({ id, at }: LabComment) =>
    id < sealedAt || (id < (workAt ?? Infinity) && thread.now - at >= 10 * GRACE_MS);
  return spareReceipts(receipts.filter(isStray), holder.id);
}

/** How long the thread has been silent. */
export function quietFor({ comments, labellings, now, createdAt }: Thread): number {
  const last = [comments.findLast(({ forms }) => forms.length > 0)?.at, labellings.at(-1)?.at];
  return now - Math.max(Date.parse(createdAt), ...last.map((at) => at ?? 0));
}
