import type { Network } from "./network.ts";
import type { Options } from "./options.ts";
import { search } from "./search.ts";

export class Planner {
  /** How many queries were not in the cache. */
  searches = 0;
  #network: Network;
  #cache = new Map<string, string[] | null>();

  constructor(network: Network) {
    this.#network = network;
  }

  route(from: string, to: string, options: Options = {}): string[] | null {
    this.#network.require(from);
    this.#network.require(to);
    const key = JSON.stringify([from, to, options.maxStops]);
    if (!this.#cache.has(key)) {
      this.searches += 1;
      this.#cache.set(key, search(this.#network, from, to, options));
    }
    return this.#cache.get(key)?.slice() ?? null;
  }
}
