import { createHash } from "node:crypto";

/** A short hash. Ids and stored keys are made from it, so its result for the same parts must never change. */
export function digest(parts: readonly unknown[], length = 16): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, length);
}
