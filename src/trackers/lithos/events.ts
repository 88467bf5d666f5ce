import { EventSource } from "eventsource";
import { z } from "zod";

const TYPES = [
  ...["created", "updated", "released", "completed", "cancelled", "reopened", "claimed"].map((what) => `task.${what}`),
  "note.updated",
];
const RECONNECT_MS = 3000;

/**
 * Calls back with the id of each event's task, or with no id when events may have been missed. Events are only hints,
 * because the server drops some silently. Returns a function to stop.
 */
export function followEvents(url: string, onEvent: (taskId?: string) => void): () => void {
  let source: EventSource;
  let retry: NodeJS.Timeout | undefined;
  function open(): void {
    source = new EventSource(`${url}/events?types=${TYPES.join(",")}`);
    for (const type of TYPES) source.addEventListener(type, ({ data }) => onEvent(parseTaskId(data)));
    for (const type of ["open", "resync"]) source.addEventListener(type, () => onEvent());
    // It reconnects by itself, except after an HTTP error.
    source.addEventListener("error", () => {
      if (source.readyState === source.CLOSED) retry = setTimeout(open, RECONNECT_MS);
    });
  }
  open();
  return () => {
    clearTimeout(retry);
    source.close();
  };
}

function parseTaskId(data: string): string | undefined {
  try {
    return z.object({ task_id: z.string().default("") }).parse(JSON.parse(data)).task_id;
  } catch {
    return undefined;
  }
}
