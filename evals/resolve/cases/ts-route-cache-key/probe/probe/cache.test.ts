import assert from "node:assert/strict";
import { test } from "node:test";
import { setup } from "./setup.ts";

test("one planner keeps the answers to different options apart", () => {
  const planner = setup();
  assert.deepEqual(planner.route("A", "Z"), ["A", "Z"]);
  assert.deepEqual(planner.route("A", "Z", { stepFree: true }), ["A", "B", "Z"]);
  assert.deepEqual(planner.route("A", "Z", { avoid: ["B"] }), ["A", "Z"]);
  assert.deepEqual(planner.route("A", "Z", { stepFree: true, avoid: ["B"] }), ["A", "C", "D", "Z"]);
});
