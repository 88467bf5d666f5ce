function normal(address: string): string {
  return address.trim().toLowerCase();
}

export class Readers {
  #subscribed = new Set<string>();

  subscribe(address: string): void {
    if (!address.includes("@")) throw new Error(`not an address: ${address}`);
    this.#subscribed.add(normal(address));
  }

  unsubscribe(address: string): void {
    this.#subscribed.delete(normal(address));
  }

  all(): string[] {
    return [...this.#subscribed];
  }
}
