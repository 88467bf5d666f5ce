import { type RunRecord, stepsOf, turnsOf } from "./record.js";

/** Something that the operator has told the agents. */
export interface Guidance {
  kind: "answer" | "guidance";
  text: string;
  /** The last round that had begun. */
  round: number;
}

export function guidanceOf(run: RunRecord): Guidance[] {
  return stepsOf(run, "order").flatMap(({ signal, text, round }) =>
    text ? { kind: signal === "resume" ? "answer" : "guidance", text, round } : [],
  );
}

/** What came after the role's last finished turn began. */
export function unheardBy(run: RunRecord, role: string): Guidance[] {
  return guidanceOf(run).slice(turnsOf(run, role).findLast(({ outcome }) => outcome.kind === "done")?.heard ?? 0);
}
