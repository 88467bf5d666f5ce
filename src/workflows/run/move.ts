import { activitiesOn } from "../activities.js";
import type { Moved, MoveRef, Refusal } from "../contract.js";

/** Has a host take a story over from its checkpoint. The command that asked then starts the story's workflows there. */
export function move(ref: MoveRef): Promise<Moved | Refusal> {
  const task = { ...ref.from.task, host: ref.host };
  return activitiesOn(ref.host, "setup", `take the story over from ${ref.from.task.host}`).takeOver(task, ref);
}
