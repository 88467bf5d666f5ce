export interface Link {
  a: string;
  b: string;
}

export class Network {
  #links: readonly Link[];

  constructor(links: readonly Link[]) {
    this.#links = links.map((link) => ({ ...link }));
  }

  require(station: string): void {
    if (this.linksAt(station).length === 0) throw new Error(`unknown station ${station}`);
  }

  linksAt(station: string): Link[] {
    return this.#links.filter(({ a, b }) => a === station || b === station);
  }
}
