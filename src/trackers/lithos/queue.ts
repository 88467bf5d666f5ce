import type { Slot } from "../rules/admission.js";
import type { DispatchConfig } from "../rules/config.js";
import type { Offer, Queue } from "../tracker.js";
import type { Lithos } from "./client.js";
import { followEvents } from "./events.js";
import { readProjectDoc } from "./project-doc.js";
import { postNotes } from "./report.js";
import { edgesSchema, findProject, type Task } from "./rules/task.js";
import { buildFrictionNote } from "./rules/text.js";

/** How long a task whose gate has been completed is reserved for the host that has its run. */
const RESERVED_MS = 30 * 60_000;

/**
 * The tasks that have all of a route's tags, and that are ready or wait only for other tasks. The first route that fits a
 * task takes it.
 */
export function createLithosQueue(lithos: Lithos, { routes, projects }: DispatchConfig): Queue {
  const { url, agent } = lithos;
  /** When each task that another agent has been developing was first seen ready. */
  let firstSeen = new Map<string, number>();
  return {
    name: `Lithos at ${url}`,
    isRateLimited: false,

    async offers() {
      const offers = new Map<string, Offer | null>();
      const seen: typeof firstSeen = new Map();
      for (const { name: route, match } of routes) {
        const ready = await lithos.everyTask("task_ready", { tags: match.tags });
        const blocked = await lithos.everyTask("task_blocked", { tags: match.tags });
        for (const task of [...ready, ...blocked.filter(waitsOnlyForTasks)]) {
          const { id, title, metadata, created_at: arrivedAt, claims } = task;
          // A claimed task is still listed as ready.
          const taken = claims.some((claim) => claim.aspect === route && claim.agent !== agent);
          const tracker = { kind: "lithos" as const, url, agent, id, route, completes: false };
          const offer = {
            taskId: id,
            tracker,
            title,
            project: findProject(task),
            route,
            priority: metadata.priority,
            arrivedAt,
            waitsFor: task.blockers.map(({ task_id }) => task_id),
            issueUrl: typeof metadata.github_issue_url === "string" ? metadata.github_issue_url : undefined,
          };
          if ((metadata.develop_agent ?? agent) !== agent) seen.set(id, firstSeen.get(id) ?? Date.now());
          const reserved = Date.now() - (seen.get(id) ?? 0) < RESERVED_MS;
          if (!offers.has(id)) offers.set(id, taken || reserved ? null : offer);
        }
      }
      firstSeen = seen;
      return [...offers.values()].filter((offer) => offer !== null);
    },

    async listBlockers({ taskId, waitsFor = [] }) {
      // What is ready starts from the trunk, which has whatever it depended on.
      if (waitsFor.length === 0) return [];
      const filter = { task_id: taskId, direction: "incoming", types: ["blocks"] };
      const { edges } = await lithos.read("task_edge_list", filter, edgesSchema);
      return edges.map(({ from_task_id: id }) => ({ taskId: id, name: id, isOpen: waitsFor.includes(id) }));
    },

    async readCaps(project) {
      const { issues, lab_agent } = projects[project] ?? {};
      return issues || lab_agent ? undefined : (await readProjectDoc(lithos, project))?.metadata;
    },

    reportFault: ({ taskId }, cause) => postNotes(lithos, taskId, [buildFrictionNote(cause)]),
    listOpenPrs: () => listGatedPrs(lithos),
    followEvents: (onChange) => followEvents(url, onChange),
    close: () => lithos.close(),
  };
}

function waitsOnlyForTasks({ blockers }: Task): boolean {
  return blockers.length > 0 && blockers.every(({ kind }) => kind === "task");
}

async function listGatedPrs(lithos: Lithos): Promise<Map<string, Slot>> {
  const gates = await lithos.tasks("task_list", {
    status: "open",
    task_type: "gate",
    metadata_match: { gate_type: "pr" },
  });
  return new Map(
    gates.map((gate) => [
      String(gate.metadata.story_id ?? gate.id),
      {
        project: findProject(gate) ?? "",
        use: gate.metadata.reconciliation_state === "needs_human" ? "escalated pr" : "pr",
      },
    ]),
  );
}
