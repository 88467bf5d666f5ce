import type { HostLedger } from "./ledger.js";
import { sumUsd, withoutRequestsInFlight } from "./usage.js";

const WINDOW_MS = 24 * 3600 * 1000;

export interface ReachedCeiling {
  spentUsd: number;
  /** When enough of that spend will be more than 24 hours old, in epoch milliseconds. */
  until: number;
}

/** Returns undefined if the host has spent less than its ceiling in the last 24 hours. */
export function checkHostCeiling(
  ledger: HostLedger,
  ceilingUsd: number | null,
  now: number,
): ReachedCeiling | undefined {
  if (ceilingUsd === null) return undefined;
  const records = withoutRequestsInFlight(ledger.readSince(now - WINDOW_MS), now);
  const spentUsd = sumUsd(records);
  let leftUsd = spentUsd;
  let until: number | undefined;
  for (const { at, usd } of records.sort((a, b) => a.at.localeCompare(b.at))) {
    if (leftUsd < ceilingUsd) break;
    leftUsd -= usd;
    until = Date.parse(at) + WINDOW_MS + 1;
  }
  return until === undefined ? undefined : { spentUsd, until };
}
