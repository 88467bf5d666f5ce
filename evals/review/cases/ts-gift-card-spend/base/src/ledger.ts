import { CardError } from "./errors.ts";
import { checkAmount } from "./money.ts";

export interface Entry {
  kind: "issue" | "top-up";
  cents: number;
}

export class Ledger {
  #cards = new Map<string, Entry[]>();

  issue(card: string, cents: number): void {
    checkAmount(cents);
    if (this.#cards.has(card)) throw new CardError("duplicate-card", `${card} has been issued`);
    this.#cards.set(card, [{ kind: "issue", cents }]);
  }

  topUp(card: string, cents: number): void {
    checkAmount(cents);
    this.#find(card).push({ kind: "top-up", cents });
  }

  balance(card: string): number {
    return this.#find(card).reduce((sum, entry) => sum + entry.cents, 0);
  }

  entries(card: string): Entry[] {
    return structuredClone(this.#find(card));
  }

  #find(card: string): Entry[] {
    const entries = this.#cards.get(card);
    if (!entries) throw new CardError("unknown-card", `${card} has not been issued`);
    return entries;
  }
}
