import type { TrackerRef } from "../../domain/dispatch/ref.js";
import type { Environment } from "../../domain/environment.js";
import type { ForgeHttp } from "../forges/http.js";
import { Checkout } from "../git/checkout.js";
import { reachForge } from "../remote.js";
import { IssueTracker } from "./issues/tracker.js";
import { LithosTracker } from "./lithos/tracker.js";
import type { Tracker } from "./tracker.js";

export async function withTracker<T>(
  { tracker: ref, repo }: { tracker: TrackerRef; repo: string },
  { env, http }: { env: Environment; http?: ForgeHttp },
  use: (tracker: Tracker) => Promise<T>,
): Promise<T> {
  const tracker =
    ref.kind === "lithos"
      ? new LithosTracker(ref)
      : new IssueTracker(ref, (await reachForge(new Checkout(repo, env), env, http)).forge);
  try {
    return await use(tracker);
  } finally {
    await tracker.close();
  }
}
