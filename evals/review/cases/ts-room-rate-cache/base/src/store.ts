export interface RateStore {
  read(roomType: string): Promise<number | undefined>;
  write(roomType: string, cents: number): Promise<void>;
}

export class MemoryStore implements RateStore {
  #rates: Map<string, number>;

  constructor(rates: Record<string, number> = {}) {
    this.#rates = new Map(Object.entries(rates));
  }

  async read(roomType: string): Promise<number | undefined> {
    return this.#rates.get(roomType);
  }

  async write(roomType: string, cents: number): Promise<void> {
    this.#rates.set(roomType, cents);
  }
}
