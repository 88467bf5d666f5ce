import assert from "node:assert/strict";
import { test } from "node:test";
import { city } from "./city.ts";

test("the route has the fewest stops", () => {
  assert.deepEqual(city().route("Zoo", "Docks"), ["Zoo", "Stadium", "Docks"]);
});

test("a route may be too long", () => {
  assert.equal(city().route("Docks", "Zoo", { maxStops: 1 }), null);
});

test("an unknown station throws", () => {
  assert.throws(() => city().route("Docks", "Moon"), /unknown station/);
});

test("a repeated query is not searched again", () => {
  const planner = city();
  planner.route("Docks", "Zoo")?.pop();
  assert.equal(planner.route("Docks", "Zoo")?.length, 3);
  assert.equal(planner.searches, 1);
});
