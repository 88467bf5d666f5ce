import assert from "node:assert/strict";
import { test } from "node:test";
import { Library } from "../src/library.ts";
import { slip } from "../src/slip.ts";

test("a loan runs for two weeks", () => {
  const loan = new Library().borrow("drill", "m1", "2024-02-20");
  assert.equal(slip(loan), "Tool: drill\nMember: m1\nDue: 2024-03-05");
});

test("a tool is lent to one member at a time", () => {
  const library = new Library();
  library.borrow("drill", "m1", "2024-03-01");
  assert.throws(() => library.borrow("drill", "m2", "2024-03-02"), { code: "on-loan" });
});

test("a returned tool goes to the first member in the queue", () => {
  const library = new Library();
  library.borrow("drill", "m1", "2024-03-01");
  library.placeHold("drill", "m2");
  library.giveBack("drill");
  assert.throws(() => library.borrow("drill", "m3", "2024-03-05"), { code: "on-hold" });
  assert.equal(library.borrow("drill", "m2", "2024-03-05").member, "m2");
  assert.deepEqual(library.holds("drill"), []);
});
