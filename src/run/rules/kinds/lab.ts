import { z } from "zod";
import { type Assignment, assignmentSchema, isSingleTurn } from "../../../trackers/lab/rules/assignment.js";
import { type Behaviour, DEFAULT_BEHAVIOUR } from "./behaviour.js";

/** A lab agent's work on an issue. */
export const labKind = z.object({ name: z.literal("lab"), assignment: assignmentSchema });

export function describeLab({ assignment }: z.infer<typeof labKind>): Behaviour {
  return {
    ...DEFAULT_BEHAVIOUR,
    start: assignment.from,
    isSingleTurn: isSingleTurn(assignment),
    needsJudge: !isSingleTurn(assignment),
    usesMemory: !isSingleTurn(assignment),
    // The lab loop has its own way to pass work on.
    canMove: false,
    // Only a person may close a lab issue.
    relatedIssue: assignment.number,
  };
}

/** The issue that a run works on, if it is a lab agent's run. */
export function findAssignment({ kind }: { kind: { name: string; assignment?: Assignment } }): Assignment | undefined {
  return kind.assignment;
}
