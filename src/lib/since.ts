import { DateTime } from "luxon";
import { InputError } from "./errors.js";

const UNITS = { m: "minutes", h: "hours", d: "days", w: "weeks" } as const;

/** Reads a date, or a length of time before now, as epoch milliseconds. */
export function parseSince(given: string, flag: string): number {
  const [, count, unit] = /^(\d{1,5}) *([mhdw])$/.exec(given.trim().toLowerCase()) ?? [];
  const time = unit
    ? DateTime.now().minus({ [UNITS[unit as keyof typeof UNITS]]: Number(count) })
    : DateTime.fromISO(given.trim());
  // ISO 8601 also allows a time of day alone, which the test for a hyphen rules out.
  if (time.isValid && (unit || given.includes("-"))) return Math.max(0, time.toMillis());
  throw new InputError(
    `${flag} is "${given}". It must be a length of time, such as 24h or 7d, or a date such as 2026-01-31.`,
  );
}
