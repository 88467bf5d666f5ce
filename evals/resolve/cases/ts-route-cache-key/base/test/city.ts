import { Network } from "../src/network.ts";
import { Planner } from "../src/planner.ts";

export function city(): Planner {
  return new Planner(
    new Network([
      { a: "Docks", b: "Stadium" },
      { a: "Stadium", b: "Zoo" },
      { a: "Docks", b: "Market" },
      { a: "Market", b: "Park" },
      { a: "Park", b: "Zoo" },
    ]),
  );
}
