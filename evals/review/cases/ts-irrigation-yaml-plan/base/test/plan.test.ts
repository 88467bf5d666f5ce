import assert from "node:assert/strict";
import { test } from "node:test";
import { validatePlan } from "../src/plan.ts";
import { timetable } from "../src/timetable.ts";

const zones = [
  { name: "tomatoes", minutes: 20 },
  { name: "herbs", minutes: 5 },
];

test("zones are watered one after another", () => {
  assert.deepEqual(timetable(validatePlan({ start: "23:50", zones })), ["23:50-00:10 tomatoes", "00:10-00:15 herbs"]);
});

test("invalid plans are refused", () => {
  assert.throws(() => validatePlan(null), /start must be/);
  assert.throws(() => validatePlan({ start: "05:30", zones: [] }), /at least one zone/);
  assert.throws(() => validatePlan({ start: "05:30", zones: [{ name: "herbs", minutes: 0 }] }), /whole minutes/);
});

test("the start is a time of day", () => {
  for (const start of ["24:00", "5:30", "05:60", 530]) {
    assert.throws(() => validatePlan({ start, zones }), /start must be/);
  }
});

test("every zone has a name", () => {
  assert.throws(() => validatePlan({ start: "05:30", zones: [{ minutes: 5 }] }), /needs a name/);
});
