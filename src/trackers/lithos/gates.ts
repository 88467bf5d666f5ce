import { type Lithos, unless } from "./client.js";
import { edgesSchema, type Task } from "./rules/task.js";
import type { WantedGate } from "./rules/wanted-gates.js";

/** The prefix of the outcome of every task that we complete, which distinguishes it from a person's answer. */
const OURS = "story-develop: ";

export function wasEndedByUs({ outcome }: Task): boolean {
  return outcome.startsWith(OURS);
}

/** Completes a task, and returns the ids of those that it unblocks. A task that is already closed is left as it is. */
export async function complete(lithos: Lithos, id: string, why: string): Promise<string[]> {
  const done = await lithos
    .write("task_complete", { task_id: id, outcome: OURS + why })
    .catch(unless("task_not_found"));
  return done?.unblocked ?? [];
}

export async function reopen(lithos: Lithos, id: string): Promise<void> {
  await lithos.write("task_reopen", { task_id: id }).catch(unless("task_not_resolved"));
}

/** The gates that we have raised on one story, oldest first. */
export class Gates {
  private constructor(
    private readonly lithos: Lithos,
    private readonly storyId: string,
    readonly all: readonly Task[],
  ) {}

  static async of(lithos: Lithos, storyId: string): Promise<Gates> {
    const found = await lithos.tasks("task_list", { task_type: "gate", metadata_match: { story_id: storyId } });
    return new Gates(lithos, storyId, found.filter(({ metadata }) => metadata.gate_key !== undefined).reverse());
  }

  find(key: string): Task | undefined {
    return this.all.find(({ metadata }) => metadata.gate_key === key);
  }

  /** Adds missing edges. Creating a gate and its edge takes two calls, and a gate without an edge blocks nothing. */
  async mendEdges(): Promise<void> {
    if (this.all.length === 0) return;
    const filter = { task_id: this.storyId, direction: "incoming", types: ["waits_on_gate"] };
    const { edges } = await this.lithos.read("task_edge_list", filter, edgesSchema);
    for (const { id } of this.all) if (!edges.some(({ from_task_id }) => from_task_id === id)) await this.link(id);
  }

  /** Creates a gate unless it exists. One that we completed is reopened, as is needed when a closed PR is reopened. */
  async ensure({ key, metadata, ...gate }: WantedGate): Promise<string> {
    const found = this.find(key);
    if (found?.status === "completed" && wasEndedByUs(found)) await reopen(this.lithos, found.id);
    if (found) return found.id;
    const wanted = { ...gate, task_type: "gate", metadata: { ...metadata, story_id: this.storyId, gate_key: key } };
    const { task_id: id = "" } = await this.lithos.write("task_create", wanted);
    await this.link(id);
    return id;
  }

  /** Completes every gate except `kept`. A cancelled gate would block its story for ever, so it is completed too. */
  async retireAllBut(kept: readonly (string | null)[], why: string): Promise<Task[]> {
    const stale = this.all.filter(({ id, status }) => status !== "completed" && !kept.includes(id));
    for (const { id, status } of stale) {
      if (status === "cancelled") await reopen(this.lithos, id);
      await complete(this.lithos, id, why);
    }
    return stale;
  }

  private async link(gateId: string): Promise<void> {
    await this.lithos.write("task_edge_upsert", {
      from_task_id: gateId,
      to_task_id: this.storyId,
      type: "waits_on_gate",
    });
  }
}
