import type { Place } from "../../../domain/dispatch/admission.js";
import type { DispatchConfig } from "../../../domain/dispatch/config.js";
import { projectOf } from "../../../domain/dispatch/task.js";
import type { Offer, Queue } from "../tracker.js";
import type { Lithos } from "./client.js";

/** The ready tasks that have all of a route's tags. The first route that fits a task takes it. */
export function lithosQueue(lithos: Lithos, routes: DispatchConfig["routes"]): Queue {
  const { url, agent } = lithos;
  return {
    name: `Lithos at ${url}`,

    async offers() {
      const offers = new Map<string, Offer | null>();
      for (const { name: route, match } of routes) {
        for (const task of await lithos.everyTask("task_ready", { tags: match.tags })) {
          const { id, title, metadata, created_at: arrivedAt, claims } = task;
          // A claimed task is still listed as ready.
          const taken = claims.some((claim) => claim.aspect === route && claim.agent !== agent);
          const tracker = { kind: "lithos" as const, url, agent, id, route, completes: false };
          const offer = {
            taskId: id,
            tracker,
            title,
            project: projectOf(task),
            route,
            priority: metadata.priority,
            arrivedAt,
          };
          if (!offers.has(id)) offers.set(id, taken ? null : offer);
        }
      }
      return [...offers.values()].filter((offer) => offer !== null);
    },

    // The story's own workflow fetches and claims it.
    objection: async () => undefined,
  };
}

/** The open PRs that Lithos knows of, by story, whichever host or tool delivered them. */
export async function gatedPrs(lithos: Lithos): Promise<Map<string, Place>> {
  const gates = await lithos.tasks("task_list", {
    status: "open",
    task_type: "gate",
    metadata_match: { gate_type: "pr" },
  });
  return new Map(
    gates.map((gate) => [
      String(gate.metadata.story_id ?? gate.id),
      {
        project: projectOf(gate) ?? "",
        use: gate.metadata.reconciliation_state === "needs_human" ? "escalated pr" : "pr",
      },
    ]),
  );
}
