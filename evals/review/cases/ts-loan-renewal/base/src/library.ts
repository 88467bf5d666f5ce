import { addDays, type Day } from "./days.ts";
import { Refusal } from "./refusal.ts";

const LOAN_DAYS = 14;

export interface Loan {
  tool: string;
  member: string;
  due: Day;
}

export class Library {
  #loans = new Map<string, Loan>();
  #holds = new Map<string, string[]>();

  borrow(tool: string, member: string, today: Day): Loan {
    if (this.#loans.has(tool)) throw new Refusal("on-loan", `${tool} is on loan`);
    const queue = this.holds(tool);
    if (queue.length > 0 && queue[0] !== member) {
      throw new Refusal("on-hold", `${tool} is held for another member`);
    }
    this.#holds.set(tool, queue.slice(1));
    const loan = { tool, member, due: addDays(today, LOAN_DAYS) };
    this.#loans.set(tool, loan);
    return { ...loan };
  }

  giveBack(tool: string): void {
    this.#current(tool);
    this.#loans.delete(tool);
  }

  placeHold(tool: string, member: string): void {
    if (this.#current(tool).member === member) {
      throw new Refusal("own-loan", `you already have ${tool}`);
    }
    const queue = this.holds(tool);
    if (!queue.includes(member)) this.#holds.set(tool, [...queue, member]);
  }

  holds(tool: string): string[] {
    return [...(this.#holds.get(tool) ?? [])];
  }

  loan(tool: string): Loan {
    return { ...this.#current(tool) };
  }

  #current(tool: string): Loan {
    const loan = this.#loans.get(tool);
    if (!loan) throw new Refusal("not-on-loan", `${tool} is not on loan`);
    return loan;
  }
}
