import type { Home } from "../../host/home.js";
import { allMirrors, readMemory, whileAdmitting, writeMirror } from "../../run/store/tracker-sync-file.js";
import { heldBy, placeOf } from "../rules/admission.js";
import type { Mirror } from "../rules/sync-state.js";

/** Takes a place for a story's run, if its project has one. Otherwise the story is queued. */
export function takePlace(home: Home, mirror: Mirror): Promise<boolean> {
  return whileAdmitting(home, async () => {
    const { caps, foreign } = await readMemory(home);
    const others = (await allMirrors(home)).filter(({ taskId }) => taskId !== mirror.taskId);
    const own = mirror.route && !mirror.fresh ? caps[mirror.project] : undefined;
    const held = own && heldBy(mirror.project, [...foreign, ...others.flatMap(placeOf)], own);
    mirror.state = held ? "queued" : "working";
    if (!held) await writeMirror(home, mirror);
    return !held;
  });
}
