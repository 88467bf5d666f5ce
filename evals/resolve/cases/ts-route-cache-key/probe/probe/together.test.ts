import assert from "node:assert/strict";
import { test } from "node:test";
import { setup } from "./setup.ts";

test("both options apply to one search", () => {
  assert.deepEqual(setup().route("A", "Z", { stepFree: true, avoid: ["B"] }), ["A", "C", "D", "Z"]);
});

test("the same query in another order is cached", () => {
  const planner = setup();
  planner.route("A", "Z", { stepFree: true, avoid: ["C", "D"] });
  planner.route("A", "Z", { avoid: ["D", "C"], stepFree: true });
  assert.equal(planner.searches, 1);
});
