import { counted, itemName } from "./values.ts";

export class Pantry {
  #grams = new Map<string, number>();

  amount(item: string): number {
    return this.#grams.get(itemName(item)) ?? 0;
  }

  stock(item: string, grams: number): void {
    this.#grams.set(itemName(item), this.amount(item) + counted(grams, "grams"));
  }

  use(item: string, grams: number): void {
    const left = this.amount(item) - counted(grams, "grams");
    if (left < 0) throw new RangeError(`not enough ${item}`);
    this.#grams.set(itemName(item), left);
  }
}
