import type { Network } from "./network.ts";
import type { Options } from "./options.ts";

export function search(network: Network, from: string, to: string, options: Options): string[] | null {
  const seen = new Set([from]);
  const queue = [[from]];
  for (const path of queue) {
    const here = path[path.length - 1];
    if (here === to) return path;
    if (path.length > (options.maxStops ?? Infinity)) continue;
    for (const link of network.linksAt(here)) {
      const next = link.a === here ? link.b : link.a;
      if (seen.has(next)) continue;
      seen.add(next);
      queue.push([...path, next]);
    }
  }
  return null;
}
