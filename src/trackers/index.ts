import type { ForgeHttp } from "../forges/http.js";
import { reachForge } from "../forges/remote.js";
import { Checkout } from "../git/checkout.js";
import type { Environment } from "../lib/environment.js";
import { IssueTracker } from "./issues/tracker.js";
import { labSource } from "./lab/source.js";
import { LithosTracker } from "./lithos/tracker.js";
import type { IssueRef, LithosRef, TrackerRef } from "./rules/ref.js";
import type { Source, Tracker } from "./tracker.js";

interface Access {
  env: Environment;
  http?: ForgeHttp;
}

export async function withSource<T>(
  { tracker, repo }: { tracker: TrackerRef; repo: string },
  access: Access,
  use: (source: Source) => Promise<T>,
): Promise<T> {
  if (tracker.kind !== "lab") return withTracker({ tracker, repo }, access, use);
  return use(await labSource(tracker, repo, access.env, access.http));
}

export async function withTracker<T>(
  { tracker: ref, repo }: { tracker: LithosRef | IssueRef; repo: string },
  { env, http }: Access,
  use: (tracker: Tracker) => Promise<T>,
): Promise<T> {
  const tracker =
    ref.kind === "lithos"
      ? new LithosTracker(ref)
      : new IssueTracker(ref, (await reachForge(new Checkout(repo, env), env, { http, url: ref.url })).forge);
  try {
    return await use(tracker);
  } finally {
    await tracker.close();
  }
}
