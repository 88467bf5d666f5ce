import { parseDetails } from "./details.ts";
import type { Claim, ClaimStore } from "./store.ts";

export interface Reply {
  status: number;
  body: Claim | { error: string };
}

function fail(status: number, error: string): Reply {
  return { status, body: { error } };
}

function ownClaim(store: ClaimStore, employee: string, id: number): Claim | undefined {
  const claim = store.get(id);
  return claim?.employee === employee ? claim : undefined;
}

export function createClaim(store: ClaimStore, employee: string, input: unknown): Reply {
  const details = parseDetails(input);
  if (!details) return fail(400, "invalid details");
  return { status: 201, body: store.create(employee, details) };
}

export function showClaim(store: ClaimStore, employee: string, id: number): Reply {
  const claim = ownClaim(store, employee, id);
  return claim ? { status: 200, body: claim } : fail(404, "no such claim");
}
