import type { Quiz } from "./quiz.ts";

/** One round's marks, with the teams in the order in which they joined. */
export function roundSheet(quiz: Quiz, index: number): string[] {
  const { title, maxPoints } = quiz.round(index);
  const rows = quiz.teams.map((team) => `${team.name}: ${team.scores.get(index) ?? "-"}/${maxPoints}`);
  return [`Round ${index + 1}: ${title}`, ...rows];
}
