import { z } from "zod";
import { capsInForceSchema } from "../../config/rules/host-config.js";
import { digest } from "../../lib/digest.js";

/** A label vouches for an issue's text as it was, so a change to that is noted. */
const sightingSchema = z.object({
  text: z.string(),
  editedAt: z.string().nullable(),
  /** When the issue had last changed in any way, as of the first look. Its text may have. */
  firstUpdatedAt: z.string().optional(),
  goneAt: z.number().optional(),
});
export type Sighting = z.infer<typeof sightingSchema>;

const FORGET_MS = 365 * 24 * 3600_000;

export function digestText({ title, body }: { title: string; body: string }): string {
  return digest([title, body]);
}

/** Notes the labelled issues that are open. One that is not is remembered, since its author can close, edit and reopen it. */
export function sight(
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

/** A forge stamps an event and its issue a moment apart. */
const SAME_CHANGE_MS = 1000;

/** Whether an issue has changed since a writer last touched it. Forges do not list an edit among an issue's events. */
export function isUpdatedAfter(updatedAt: string, writersEvents: readonly number[]): boolean {
  return Date.parse(updatedAt) > Math.max(...writersEvents) + SAME_CHANGE_MS;
}

/** What the daemon keeps from one start to the next. Only the daemon writes it. */
export const memorySchema = z.object({
  format: z.literal(1).default(1),
  caps: z.record(z.string(), capsInForceSchema).default({}),
  /** Open PRs that no story of this host accounts for. */
  foreign: z.array(z.object({ project: z.string(), use: z.enum(["run", "pr", "escalated pr"]) })).default([]),
  /** The question that `on_needs_human` was last run for, by task. */
  notified: z.record(z.string(), z.string()).default({}),
  sightings: z.record(z.string(), z.record(z.string(), sightingSchema)).default({}),
});
export type Memory = z.infer<typeof memorySchema>;
