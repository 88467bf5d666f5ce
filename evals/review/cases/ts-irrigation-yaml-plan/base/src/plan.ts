export interface Plan {
  start: string;
  zones: { name: string; minutes: number }[];
}

export function validatePlan(data: unknown): Plan {
  const { start, zones } = (data ?? {}) as Partial<Plan>;
  if (typeof start !== "string" || !/^([01]\d|2[0-3]):[0-5]\d$/.test(start)) throw new Error("start must be HH:MM");
  if (!Array.isArray(zones) || zones.length === 0) throw new Error("a plan needs at least one zone");
  for (const zone of zones) {
    if (typeof zone?.name !== "string") throw new Error("every zone needs a name");
    if (!Number.isInteger(zone.minutes) || zone.minutes < 1) throw new Error(`${zone.name} needs whole minutes`);
  }
  return { start, zones };
}
