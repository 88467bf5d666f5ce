import assert from "node:assert/strict";
import { test } from "node:test";
import { Library } from "../src/library.ts";
import { Refusal } from "../src/refusal.ts";

test("a tool with a hold on it cannot be renewed", () => {
  const library = new Library();
  library.borrow("saw", "m1", "2024-03-01");
  library.placeHold("saw", "m2");
  assert.throws(() => library.renew("saw", "m1", "2024-03-05"), Refusal);
  assert.equal(library.loan("saw").due, "2024-03-15");
});
