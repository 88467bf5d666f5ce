import assert from "node:assert/strict";
import { test } from "node:test";
import { quote } from "../src/quote.ts";
import { Rates } from "../src/rates.ts";
import { MemoryStore } from "../src/store.ts";

const sample = () => new Rates(new MemoryStore({ double: 9000 }));

test("a short stay is charged in full", async () => {
  assert.deepEqual(await quote(sample(), "double", 6), { nightly: 9000, discount: 0, total: 54000 });
});

test("a week earns a discount", async () => {
  assert.deepEqual(await quote(sample(), "double", 7), { nightly: 9000, discount: 6300, total: 56700 });
});

test("a stay is at least one night", async () => {
  await assert.rejects(quote(sample(), "double", 0), RangeError);
});

test("an unknown room type is an error", async () => {
  await assert.rejects(quote(sample(), "attic", 1), /unknown room type/);
});

test("a new room type can be given a rate", async () => {
  const rates = sample();
  await rates.setRate("attic", 5000);
  assert.equal(await rates.nightly("attic"), 5000);
});

test("a rate must be whole, positive cents", async () => {
  await assert.rejects(sample().setRate("double", 0), RangeError);
  await assert.rejects(sample().setRate("double", 90.5), RangeError);
});

test("the discount is rounded down to a whole cent", async () => {
  const rates = new Rates(new MemoryStore({ bunk: 2999 }));
  assert.deepEqual(await quote(rates, "bunk", 7), { nightly: 2999, discount: 2099, total: 18894 });
});
