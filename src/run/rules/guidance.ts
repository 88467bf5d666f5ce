import { listSteps, listTurns, type RunRecord } from "./record.js";

/** Something that the operator has told the agents. */
export interface Guidance {
  kind: "answer" | "guidance";
  text: string;
  /** The last round that had begun. */
  round: number;
}

export function listGuidance(run: RunRecord): Guidance[] {
  return listSteps(run, "order").flatMap(({ signal, text, round }) =>
    text ? { kind: signal === "resume" ? "answer" : "guidance", text, round } : [],
  );
}

/** What came after the role's last finished turn began. */
export function findUnreadGuidance(run: RunRecord, role: string): Guidance[] {
  return listGuidance(run).slice(listTurns(run, role).findLast(({ outcome }) => outcome.kind === "done")?.heard ?? 0);
}
