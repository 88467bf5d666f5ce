// Detects an issue that was edited after a label approved it.

import { z } from "zod";
import { digest } from "../../lib/digest.js";

/**
 * What the daemon last saw of a labelled issue. A label approves the text as it was then, so later edits are recorded.
 */
export const sightingSchema = z.object({
  /** A digest of the title and the body. */
  text: z.string(),
  editedAt: z.string().nullable(),
  /** The issue's update time when it was first seen. That update may have been an edit of its text. */
  firstUpdatedAt: z.string().optional(),
  /** When it stopped being listed, in epoch milliseconds. */
  goneAt: z.number().optional(),
});
export type Sighting = z.infer<typeof sightingSchema>;

const FORGET_MS = 365 * 24 * 3600_000;

export function digestText({ title, body }: { title: string; body: string }): string {
  return digest([title, body]);
}

/**
 * Records the open labelled issues. One that is no longer listed is kept for a year, because its author can close, edit
 * and reopen it.
 */
export function recordSightings(
  sightings: Record<string, Sighting>,
  listed: readonly { number: number; title: string; body: string; updatedAt: string }[],
  now: number,
): void {
  const numbers = new Set(listed.map(({ number }) => String(number)));
  for (const [number, sighting] of Object.entries(sightings)) {
    sighting.goneAt = numbers.has(number) ? undefined : (sighting.goneAt ?? now);
    if (now - (sighting.goneAt ?? now) > FORGET_MS) delete sightings[number];
  }
  for (const issue of listed) {
    const before = sightings[issue.number];
    const text = digestText(issue);
    if (!before) sightings[issue.number] = { text, editedAt: null, firstUpdatedAt: issue.updatedAt };
    else if (before.text !== text) sightings[issue.number] = { text, editedAt: issue.updatedAt };
  }
}

/** A forge's timestamps for an event and for the update of its issue can differ by this much. */
const SAME_CHANGE_MS = 1000;

/** Whether an issue was updated after the last event by someone with write access. Forges list no event for an edit. */
export function isUpdatedAfter(updatedAt: string, writersEvents: readonly number[]): boolean {
  return Date.parse(updatedAt) > Math.max(...writersEvents) + SAME_CHANGE_MS;
}
