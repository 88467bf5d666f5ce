import { Network } from "../src/network.ts";
import { Planner } from "../src/planner.ts";

export function setup(): Planner {
  return new Planner(
    new Network([
      { a: "A", b: "Z", stairs: true },
      { a: "A", b: "B" },
      { a: "B", b: "Z" },
      { a: "A", b: "C" },
      { a: "C", b: "D" },
      { a: "D", b: "Z" },
    ]),
  );
}
