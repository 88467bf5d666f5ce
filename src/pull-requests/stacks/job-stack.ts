import { findBase } from "../../forges/remote.js";
import type { Checkout } from "../../git/checkout.js";
import type { Graft } from "../../git/rules/graft.js";
import type { Environment } from "../../lib/environment.js";
import type { Host } from "../../run/context.js";
import type { Plan } from "../../run/rules/plan.js";
import { EpicDir } from "../../run/store/epic-dir.js";
import type { Change } from "../find-change.js";
import type { JobRequest } from "../rules/job.js";
import { Stack } from "./stack.js";

/** What a job has to know if its change is part of a stack or an epic. */
export interface JobStack extends Pick<Plan, "trunk" | "epic"> {
  grafts: Graft[];
}

export async function readJobStack(
  host: Host,
  checkout: Checkout,
  request: JobRequest,
  { origin, hosted, about }: Change,
  env: Environment,
): Promise<JobStack | undefined> {
  const stack = new Stack(host, checkout, { origin, forge: hosted?.forge }, env);
  const entry = hosted && !hosted.pr.fork ? await stack.entries.read(hosted.pr.head.branch) : undefined;
  const known = entry ?? request.stack;
  if (!known) return undefined;
  // A parent may have been merged since a watcher last looked.
  if (entry) await stack.readPosition(entry);
  const isOnOtherStory = (!entry || entry.parents.length > 0) && about.baseRef !== known.trunk;
  const trunk = isOnOtherStory ? await findBase(checkout, { origin }, known.trunk) : undefined;
  return {
    trunk: trunk ? { branch: trunk.branch, sha: trunk.sha } : null,
    epic: await EpicDir.readForPlan(host.home, known.epicId),
    grafts: await stack.listGrafts(entry?.parents ?? []),
  };
}
