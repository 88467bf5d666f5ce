import type { RateStore } from "./store.ts";

export class Rates {
  #store: RateStore;

  constructor(store: RateStore) {
    this.#store = store;
  }

  async nightly(roomType: string): Promise<number> {
    const cents = await this.#store.read(roomType);
    if (cents === undefined) throw new Error(`unknown room type: ${roomType}`);
    return cents;
  }

  async setRate(roomType: string, cents: number): Promise<void> {
    if (!Number.isSafeInteger(cents) || cents <= 0) throw new RangeError("a rate is a positive number of cents");
    await this.#store.write(roomType, cents);
  }
}
