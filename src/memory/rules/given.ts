import { listSteps, type RunRecord } from "../../run/rules/record.js";
import type { GivenLesson } from "./lesson.js";

/** The lessons that a run's agents have been given, from a round on. Those of its start are in round 0. */
export function listGivenLessons(run: RunRecord, fromRound = 0): GivenLesson[] {
  return listSteps(run, "lessons").flatMap(({ round, lessons }) => (round >= fromRound ? lessons : []));
}
