import { listSteps, listTurns, type RunRecord } from "./record.js";

/** Text from the operator for the agents: an answer given with `resume`, or guidance given with `steer`. */
export interface Guidance {
  kind: "answer" | "guidance";
  text: string;
  /** The latest round that had begun when it arrived. */
  round: number;
}

export function listGuidance(run: RunRecord): Guidance[] {
  return listSteps(run, "order").flatMap(({ signal, text, round }) =>
    text ? { kind: signal === "resume" ? "answer" : "guidance", text, round } : [],
  );
}

/** The guidance that arrived after the role's last finished turn began. */
export function findUnreadGuidance(run: RunRecord, role: string): Guidance[] {
  const lastTurn = listTurns(run, role).findLast(({ outcome }) => outcome.kind === "done");
  return listGuidance(run).slice(lastTurn?.heard ?? 0);
}
