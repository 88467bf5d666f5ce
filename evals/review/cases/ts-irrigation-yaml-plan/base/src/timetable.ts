import type { Plan } from "./plan.ts";

function clock(minutes: number): string {
  const pad = (value: number) => String(value).padStart(2, "0");
  return `${pad(Math.floor(minutes / 60) % 24)}:${pad(minutes % 60)}`;
}

/** The pump feeds one zone at a time. */
export function timetable(plan: Plan): string[] {
  const [hours, minutes] = plan.start.split(":").map(Number);
  let at = hours * 60 + minutes;
  return plan.zones.map((zone) => {
    const opens = at;
    at += zone.minutes;
    return `${clock(opens)}-${clock(at)} ${zone.name}`;
  });
}
