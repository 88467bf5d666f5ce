import { Quiz } from "../src/quiz.ts";

export function evening(...teams: string[]): Quiz {
  const quiz = new Quiz([
    { title: "Rivers", maxPoints: 10 },
    { title: "Music", maxPoints: 10 },
    { title: "Pictures", maxPoints: 20 },
  ]);
  for (const team of teams) quiz.join(team);
  return quiz;
}
