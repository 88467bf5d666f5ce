import { QuizError } from "./types.ts";
import type { Round, Team } from "./types.ts";

export class Quiz {
  readonly rounds: readonly Round[];
  readonly teams: Team[] = [];

  constructor(rounds: readonly Round[]) {
    if (rounds.length === 0) throw new QuizError("a quiz needs a round");
    this.rounds = rounds;
  }

  join(name: string): void {
    if (this.teams.some((team) => team.name === name)) throw new QuizError(`${name} is taken`);
    this.teams.push({ name, scores: new Map() });
  }

  score(name: string, index: number, points: number): void {
    const { maxPoints } = this.round(index);
    if (!Number.isInteger(points) || points < 0 || points > maxPoints) {
      throw new QuizError(`points must be from 0 to ${maxPoints}`);
    }
    this.team(name).scores.set(index, points);
  }

  team(name: string): Team {
    const team = this.teams.find((each) => each.name === name);
    if (!team) throw new QuizError(`no team ${name}`);
    return team;
  }

  round(index: number): Round {
    const round = this.rounds[index];
    if (!round) throw new QuizError(`no round ${index}`);
    return round;
  }
}
