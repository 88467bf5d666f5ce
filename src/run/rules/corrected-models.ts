import { resolveSettings } from "../../config/rules/resolve.js";
import { CODER, DEFAULT_MODEL } from "../../engines/rules/agents.js";
import type { StoryRequest } from "./plan.js";
import { findAgentWithUnknownModel } from "./probes.js";
import type { RunRecord } from "./record.js";
import type { SignalArgument } from "./signals.js";

/** A model that the provider refused gives way to one that the flags or the host's config have named since. */
export function findCorrectedModels(run: RunRecord, request: Pick<StoryRequest, "layers">): SignalArgument["models"] {
  const refused = findAgentWithUnknownModel(run);
  if (!refused) return undefined;
  const [now, before] = [resolveSettings(request.layers).settings, run.plan.settings];
  const own = refused.role === CODER ? "coderModel" : "reviewerModel";
  const changed = [
    [now[own], before[own]],
    [now.models[refused.tool] ?? DEFAULT_MODEL, before.models[refused.tool] ?? DEFAULT_MODEL],
  ].find(([wanted, was]) => wanted && wanted !== was && wanted !== refused.model)?.[0];
  return changed ? { [refused.tool]: changed } : undefined;
}
