import { DateTime, Duration } from "luxon";

const DAY_MS = 24 * 3600 * 1000;
/** This is longer than any provider's window, so a later reset time must have been misread. */
const FURTHEST_MS = 45 * DAY_MS;

const EPOCH = /limit reached\|(\d{10})\b/i;
const DATE = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/i;
const SPAN = /(?:try again|resets?) in ((?:\d+ (?:day|hour|minute|second)s?,? ?(?:and )?)+)/i;
const CLOCK =
  /(?:resets?|try again)(?: at| on)? (?:(?<month>[a-z]{3})[a-z]* (?<day>\d{1,2})(?:st|nd|rd|th)?,? (?:(?<year>\d{4}),? )?(?:at )?)?(?<hour>\d{1,2})(?::(?<minute>\d\d))?\s?(?<half>[ap])m(?: \((?<zone>[\w/+-]+)\))?/i;

/**
 * Parses when a usage limit resets, in epoch milliseconds, from a message that a CLI printed at `now`. `zone` is the
 * CLI's time zone, which applies if the message names none. Returns null if the message has no reset time.
 */
export function parseResetTime(message: string, now: number, zone: string): number | null {
  const epoch = EPOCH.exec(message)?.[1];
  const [, date, time] = DATE.exec(message) ?? [];
  if (date) return keepPlausibleReset(Date.parse(`${date}T${time}Z`), now);
  const reset = epoch ? Number(epoch) * 1000 : (parseDuration(message, now) ?? parseClockTime(message, now, zone));
  return keepPlausibleReset(reset, now);
}

export function keepPlausibleReset(reset: number | null, now: number): number | null {
  return reset !== null && Math.abs(reset - now) <= FURTHEST_MS ? reset : null;
}

function parseDuration(message: string, now: number): number | null {
  const parts = [...(SPAN.exec(message)?.[1] ?? "").matchAll(/(\d+) ([a-z]+)/gi)];
  if (parts.length === 0) return null;
  const span = Object.fromEntries(parts.map(([, count, unit = ""]) => [unit.toLowerCase(), Number(count)]));
  return Duration.fromObject(span).toMillis() + now + (/second/i.test(parts.at(-1)?.[2] ?? "") ? 0 : 60_000);
}

function parseClockTime(message: string, now: number, ownZone: string): number | null {
  const { month, day, year, hour, minute = "0", half, zone = ownZone } = CLOCK.exec(message)?.groups ?? {};
  if (!hour) return null;
  const today = DateTime.fromMillis(now, { zone });
  const date = month
    ? DateTime.fromFormat(`${month} ${day} ${year ?? today.year}`, "MMM d yyyy", { zone, locale: "en-US" })
    : today;
  if (!date.isValid) return null;
  // The seconds are dropped from the text, so the reset can be up to a minute later.
  const time = date
    .startOf("day")
    .set({ hour: (Number(hour) % 12) + (half?.toLowerCase() === "p" ? 12 : 0), minute: Number(minute) })
    .plus({ minutes: 1 });
  // A time without a full date means its next occurrence. If it has only just passed, our clock is probably ahead.
  const passed = time.toMillis() < now - 10 * 60_000;
  return (passed && !year ? time.plus(month ? { years: 1 } : { days: 1 }) : time).toMillis();
}
