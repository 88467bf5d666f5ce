export interface Round {
  title: string;
  maxPoints: number;
}

export interface Team {
  name: string;
  scores: Map<number, number>;
}

export class QuizError extends Error {}
